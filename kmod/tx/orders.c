// SPDX-License-Identifier: GPL-2.0
/* Making a QP follow its settings, and the administrator's pins and moves. */
#include "tables/app.h"
#include "tx/orders.h"

/* A pin that the administrator has lifted stays lifted. */
static void follow_pin(struct sb_steering *steering, u16 old_pin, u16 pin)
{
	if (pin != old_pin && steering->pinned_port == old_pin)
		sb_steering_order(steering, pin, pin);
}

/* An application's range says where the QP is to be, and not only to go. */
static void enter_range(struct sb_qp *qp, struct sb_step *step)
{
	struct sb_steering *both[] = { &qp->requests.gate.steering,
				       &qp->responses.fence.steering };
	u16 port = sb_paths_random_port(step, 0);
	size_t i;

	for (i = 0; i < ARRAY_SIZE(both); i++)
		if (!both[i]->pinned_port && !both[i]->ordered_port &&
		    !sb_paths_in_range(step, both[i]->port))
			sb_steering_order(both[i], port, false);
}

/* Call in a step. */
void sb_orders_load(struct sb_qp *qp, struct sb_step *step)
{
	const struct sb_app_policy *policy = sb_app_policy_of(qp);
	struct sb_config old = qp->config, config;
	u32 old_generation = qp->config_generation;
	struct sb_origin origin;

	qp->config_generation = sb_app_resolve(qp, &config, &origin);
	qp->config = config;
	qp->lane_of = policy ? policy->lane_of : 0;
	if (config.mode == SEQBALANCE_MODE_BALANCE)
		WRITE_ONCE(sb_qp_peer(qp)->balanced, true);
	/* Only the administrator's changes count, or a program could shed its debts. */
	if (qp->config_generation != old_generation &&
	    (config.rate_cap_mbit != old.rate_cap_mbit ||
	     config.process_cap_mbit != old.process_cap_mbit))
		qp->requests.pacer = (struct sb_pacer){};
	if (!config.pinned_by_admin) {
		follow_pin(&qp->requests.gate.steering, old.pin, config.pin);
		follow_pin(&qp->responses.fence.steering, old.pin, config.pin);
	}
	if (origin.sources[SEQBALANCE_A_SETTINGS_PORT_MIN] >=
		    SEQBALANCE_SOURCE_APPLICATION &&
	    (config.port_min != old.port_min ||
	     config.port_max != old.port_max))
		enter_range(qp, step);
	sb_requests_leave_fast_path(&qp->requests);
	sb_responses_leave_fast_path(&qp->responses);
}

/* Call in a step. */
void sb_orders_move(struct sb_qp *qp, u16 port, bool pin, struct sb_step *step)
{
	qp->config.pinned_by_admin = pin;
	sb_requests_order_move(&qp->requests, port, pin, step);
	if (qp->responses.carries_data || !qp->requests.gate.order.started ||
	    qp->responses.fence.steering.pinned_port)
		sb_responses_order_move(&qp->responses, port, pin, step);
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "policy.h"

#include <pthread.h>
#include <sodium.h>

#include "base/say.h"
#include "keeper.h"
#include "labels.h"
#include "module.h"
#include "witness.h"

#define ECN_BITS 3

static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct seqbalancedv_qp_policy environment;
static bool reports;

static void read_environment(void)
{
	knobs_from_environment(&environment, &reports, sb_say);
	if (sodium_init() < 0)
		environment.split = 0;
}

const struct seqbalancedv_qp_policy *sb_policy_default(void)
{
	pthread_once(&once, read_environment);
	return &environment;
}

bool sb_policy_reports(void)
{
	pthread_once(&once, read_environment);
	return reports;
}

void sb_policy_say_unapplied(uint64_t knobs, const char *why)
{
	static _Atomic uint64_t said;

	sb_witness_note();
	if (knobs & ~atomic_fetch_or(&said, knobs))
		sb_say("not applied: %s: %s", knobs_named(knobs).text, why);
}

/* Those of the module's knobs that hold without it. */
static uint64_t need_no_module(struct ibv_qp *qp,
			       const struct seqbalancedv_qp_policy *policy)
{
	bool labels = sb_label_decides_port(sb_context_of(qp->context));
	uint64_t mask = 0;

	if (policy->mode == SEQBALANCEDV_MODE_OFF)
		mask |= SEQBALANCEDV_POLICY_MODE;
	if (labels && policy->pin >= SB_FIRST_LABELLED_PORT)
		mask |= SEQBALANCEDV_POLICY_PIN;
	if (labels && policy->port_max >= SB_FIRST_LABELLED_PORT)
		mask |= SEQBALANCEDV_POLICY_PORT_RANGE;
	if (policy->eagerness == SEQBALANCEDV_EAGERNESS_NEVER)
		mask |= SEQBALANCEDV_POLICY_EAGERNESS;
	if (!policy->rate_cap_mbit)
		mask |= SEQBALANCEDV_POLICY_RATE_CAP;
	if (!policy->process_cap_mbit)
		mask |= SEQBALANCEDV_POLICY_PROCESS_CAP;
	if (policy->qp_class == SEQBALANCEDV_CLASS_AUTO)
		mask |= SEQBALANCEDV_POLICY_CLASS;
	return mask;
}

/* Outside mode balance, the module changes no packet. */
static void strike_idle_knobs(struct ibv_qp *qp,
			      struct seqbalancedv_qp_policy *granted, bool told)
{
	if (!told || granted->mode != SEQBALANCEDV_MODE_BALANCE)
		granted->comp_mask &= ~SB_MODULE_KNOBS |
				      need_no_module(qp, granted) |
				      (told ? SEQBALANCEDV_POLICY_MODE : 0);
}

uint32_t sb_policy_draw_label(const struct seqbalancedv_qp_policy *granted,
			      uint32_t wish)
{
	return sb_label_draw(wish, granted->port_min,
			     granted->port_max ?: UINT16_MAX);
}

static void choose_label(struct ibv_global_route *route,
			 const struct seqbalancedv_qp_policy *wanted,
			 const struct seqbalancedv_qp_policy *granted)
{
	bool hands_off = wanted->comp_mask & SEQBALANCEDV_POLICY_MODE &&
			 wanted->mode == SEQBALANCEDV_MODE_OFF &&
			 !(wanted->comp_mask & SEQBALANCEDV_POLICY_PORT_RANGE);
	uint32_t label = 0;

	if (granted->pin >= SB_FIRST_LABELLED_PORT)
		label = sb_label_of(granted->pin);
	else if (!hands_off)
		label = sb_policy_draw_label(granted, route->flow_label);
	if (label)
		route->flow_label = label;
}

bool sb_policy_connect(struct ibv_qp *qp, struct ibv_qp_attr *path, bool tell,
		       const struct seqbalancedv_qp_policy *wanted,
		       struct seqbalancedv_qp_policy *granted)
{
	struct cause cause = { "the administrator's settings do not allow it" };
	struct ibv_global_route *route = &path->ah_attr.grh;
	bool told = false;

	if (wanted->comp_mask & SEQBALANCEDV_POLICY_DSCP)
		route->traffic_class =
			wanted->dscp << 2 | (route->traffic_class & ECN_BITS);
	/* Lanes must keep to the administrator's limits, so learn those. */
	if (tell || wanted->split || wanted->comp_mask & SB_MODULE_KNOBS)
		told = !sb_keeper_set(qp, path, 0, wanted, granted, &cause);
	if (!told)
		*granted = *wanted;
	strike_idle_knobs(qp, granted, told);
	if (told && granted->mode != SEQBALANCEDV_MODE_BALANCE)
		refuse(&cause, "the QP's mode is %s",
		       sb_mode_names[granted->mode].name);

	sb_policy_say_unapplied(wanted->comp_mask & ~granted->comp_mask,
				cause.text);
	choose_label(route, wanted, granted);
	return told;
}

int sb_policy_change(struct ibv_qp *qp, const struct ibv_qp_attr *path,
		     const struct seqbalancedv_qp_policy *wanted,
		     struct seqbalancedv_qp_policy *granted)
{
	uint32_t label = path->ah_attr.grh.flow_label;
	uint32_t port = label ? sb_label_port(label) : 0;
	struct seqbalancedv_qp_policy now;
	struct cause cause;
	int error = sb_keeper_set(qp, path, 0, wanted, &now, &cause);

	if (error)
		return error;
	strike_idle_knobs(qp, &now, true);
	/* It is too late for another label. */
	if (now.mode != SEQBALANCEDV_MODE_BALANCE) {
		if (port != now.pin)
			now.comp_mask &= ~SEQBALANCEDV_POLICY_PIN;
		if (port < now.port_min || port > now.port_max)
			now.comp_mask &= ~SEQBALANCEDV_POLICY_PORT_RANGE;
	}
	*granted = now;
	return 0;
}

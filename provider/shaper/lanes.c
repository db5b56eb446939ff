// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A lane carries one end's requests. WRITEs follow that end's flow label and READ
 * responses the other's, so a lane changes its paths, or is closed, by getting new
 * QPs at both ends.
 */
#include "lanes.h"

#include "chunks.h"
#include "control.h"
#include "hidden.h"
#include "policy/labels.h"
#include "policy/policy.h"

/* A lane must give up on a dead path, whatever the QP does. */
#define MOST_RETRIES 2

/* The static functions here are called with the lock, and drop it around verbs. */
static void start(struct sb_shaper *shaper)
{
	struct sb_lanes *lanes = &shaper->lanes;
	unsigned int count = shaper->policy.split;
	struct sb_lane *lane;

	lanes->count = count + 1;
	shaper->stats.lane_count = count;
	memset(shaper->stats.lanes, 0, sizeof(shaper->stats.lanes));
	sb_for_each_lane(lane, lanes) {
		lane->state = SB_LANE_WANTED;
		lane->stats = shaper->stats.lanes + (lane - lanes->all);
	}
	lanes->spare = &lanes->all[count];
	lanes->spare->stats = &lanes->spare_stats;
	if (lanes->keep_labels)
		lanes->spare->state = SB_LANE_IDLE;
}

/* Our end goes first, so that it sends nothing more and takes no late response. */
static void offer(struct sb_shaper *shaper, struct sb_lane *lane)
{
	struct ibv_qp *old = lane->qp, *qp = NULL;
	bool only_closes = shaper->given_up;

	lane->serial++;
	pthread_mutex_unlock(&shaper->lock);
	sb_hidden_destroy(old);
	if (!only_closes)
		qp = sb_hidden_create(shaper, SB_LANE_DEPTH, 1, 0);
	pthread_mutex_lock(&shaper->lock);

	lane->qp = qp;
	lane->psn = sb_hidden_draw_psn();
	lane->pace = (struct sb_pace){};
	lane->state = SB_LANE_OFFERED;
	sb_control_say(shaper, SB_WORD_OPEN, lane - shaper->lanes.all,
		       qp ? qp->qp_num : 0, lane->psn);
}

static bool connect_end(struct sb_shaper *shaper, struct ibv_qp *qp,
			struct sb_route *route)
{
	route->label = sb_policy_draw_label(&shaper->policy, 0);
	sb_hidden_tell_module(shaper, qp, route->peer_qpn);
	return !sb_hidden_connect(shaper, qp, route);
}

static void connect_lane(struct sb_shaper *shaper, struct sb_lane *lane)
{
	struct sb_route route = {
		.peer_qpn = lane->peer_qpn,
		.send_psn = lane->psn,
		.timeout = shaper->timeout,
		.retries = MIN(shaper->retry_count, MOST_RETRIES),
	};
	bool connected;

	pthread_mutex_unlock(&shaper->lock);
	connected = lane->qp && route.peer_qpn &&
		    connect_end(shaper, lane->qp, &route);
	pthread_mutex_lock(&shaper->lock);
	if (!connected)
		return sb_chunks_retire_lane(shaper, lane);

	lane->stats->qp_num = lane->qp->qp_num;
	lane->stats->sport =
		route.label && sb_label_decides_port(shaper->context) ?
			sb_label_port(route.label) :
			0;
	sb_chunks_probe(shaper, lane);
}

/* Only a READ can prove that WRITEs have landed, so a lane always allows those. */
static struct ibv_qp *accept_lane(struct sb_shaper *shaper,
				  struct sb_route *route)
{
	unsigned int access =
		IBV_ACCESS_REMOTE_READ |
		(shaper->rights & SB_RIGHT_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0);
	struct ibv_qp *qp = sb_hidden_create(shaper, 1, 1, access);

	if (qp && connect_end(shaper, qp, route))
		return qp;
	sb_hidden_destroy(qp);
	return NULL;
}

static void answer(struct sb_shaper *shaper, struct sb_inbound *lane)
{
	struct sb_route route = { .peer_qpn = lane->peer_qpn,
				  .receive_psn = lane->psn };

	lane->wanted = false;
	pthread_mutex_unlock(&shaper->lock);
	sb_hidden_destroy(lane->qp);
	lane->qp = route.peer_qpn && shaper->rights ?
			   accept_lane(shaper, &route) :
			   NULL;
	pthread_mutex_lock(&shaper->lock);
	sb_control_say(shaper, SB_WORD_OPENED, lane - shaper->inbound,
		       lane->qp ? lane->qp->qp_num : 0, 0);
}

void sb_lanes_serve(struct sb_shaper *shaper)
{
	struct sb_lanes *lanes = &shaper->lanes;
	struct sb_lane *lane;

	pthread_mutex_lock(&shaper->lock);
	if (lanes->wanted && !lanes->count && shaper->control.ready &&
	    !shaper->given_up)
		start(shaper);
	sb_for_each_lane(lane, lanes) {
		if (lane->state == SB_LANE_WANTED)
			offer(shaper, lane);
		else if (lane->state == SB_LANE_ANSWERED)
			connect_lane(shaper, lane);
	}
	for (int i = 0; i < SB_LANE_SLOTS; i++)
		if (shaper->inbound[i].wanted)
			answer(shaper, &shaper->inbound[i]);
	pthread_mutex_unlock(&shaper->lock);
}

void sb_lanes_refuse(struct sb_shaper *shaper)
{
	shaper->rights = 0;
	for (int i = 0; i < SB_LANE_SLOTS; i++)
		sb_hidden_deny_access(shaper, shaper->inbound[i].qp);
}

void sb_lanes_destroy(struct sb_shaper *shaper)
{
	struct sb_lanes *lanes = &shaper->lanes;
	struct ibv_wc stale;

	pthread_mutex_lock(&shaper->lock);
	lanes->count = 0;
	pthread_mutex_unlock(&shaper->lock);

	for (int i = 0; i < SB_LANE_SLOTS; i++) {
		sb_hidden_destroy(shaper->inbound[i].qp);
		sb_hidden_destroy(lanes->all[i].qp);
	}
	sb_control_destroy(shaper);

	pthread_mutex_lock(&shaper->lock);
	while (sb_real(shaper)->poll_cq(shaper->lane_cq, 1, &stale) > 0)
		;
	memset(lanes, 0, sizeof(*lanes));
	memset(shaper->inbound, 0, sizeof(shaper->inbound));
	pthread_mutex_unlock(&shaper->lock);
}

// SPDX-License-Identifier: GPL-2.0
/* Telling the world what a step has done: counters, the log, traces, events. */
#include "tables/events.h"
#include "tables/path.h"
#include "tx/report.h"

#define CREATE_TRACE_POINTS
#include "tx/trace.h"

#define DEAD_PATH_FORMAT \
	"seqbalance: %s: dead path: udp src %pISc sport %u dst %pISc dport %u; moved to sport %u\n"

static void count_move(struct sb_device *device, const struct sb_event *event)
{
	if (event->type == SEQBALANCE_EVENT_TYPE_MOVED_IDLE)
		sb_count(device, moves_idle);
	else if (event->type == SEQBALANCE_EVENT_TYPE_MOVED_DRAINED)
		sb_count(device, moves_drained);
	else
		sb_count(device, moves_forced);

	if (event->reason == SEQBALANCE_REASON_CNP)
		sb_count(device, moves_for_cnp);
	else if (event->reason == SEQBALANCE_REASON_DELAY)
		sb_count(device, moves_for_delay);
	else if (event->reason == SEQBALANCE_REASON_MANUAL)
		sb_count(device, moves_for_manual);
	else if (event->reason == SEQBALANCE_REASON_RESTORE)
		sb_count(device, moves_for_restore);
	else
		sb_count(device, moves_for_dead_path);
}

/* Escaping must not hide the fault from those who can repair it. */
static void log_dead_path(const struct sb_qp *qp, const struct sb_event *event)
{
	const struct sb_peer *peer = sb_qp_peer(qp);
	struct sockaddr_storage src, dst;

	sb_peer_addresses(peer, &src, &dst);
	pr_warn_ratelimited(DEAD_PATH_FORMAT, peer->device->name, &src,
			    event->old_port, &dst, SB_ROCE_PORT, event->port);
}

static void note_dead(const struct sb_qp *qp, u16 port)
{
	struct sb_path_key key = { .port = port, .tos = READ_ONCE(qp->tos) };

	sb_path_note_fault(sb_qp_peer(qp), SEQBALANCE_PATH_STATE_DEAD, key);
}

/* Call under RCU, once the QP's lock has been dropped. */
void sb_report_step(struct sb_qp *qp, const struct sb_step *step)
{
	struct sb_device *device = sb_qp_peer(qp)->device;
	const struct sb_event *event;

	if (step->outcomes & SB_MOVE_SUPPRESSED)
		sb_count(device, moves_suppressed);
	if (step->outcomes & SB_MOVE_OBSERVED)
		sb_count(device, moves_observed);
	if (step->outcomes & SB_HOLD_EXPIRED)
		sb_count(device, holds_expired);
	if (step->outcomes & SB_HOLD_OVERFLOWED)
		sb_count(device, holds_overflowed);

	for (event = step->events; event < step->events + step->event_count;
	     event++) {
		if (sb_event_is_move(event))
			count_move(device, event);
		else if (event->type == SEQBALANCE_EVENT_TYPE_MOVE_ABORTED)
			sb_count(device, moves_aborted);
		if (event->type == SEQBALANCE_EVENT_TYPE_MOVED_FORCED)
			note_dead(qp, event->old_port);
		if (event->reason == SEQBALANCE_REASON_DEAD_PATH)
			log_dead_path(qp, event);
		trace_seqbalance_move(qp, event);
		sb_events_add(qp, event);
	}
}

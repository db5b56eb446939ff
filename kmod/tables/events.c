// SPDX-License-Identifier: GPL-2.0
/* The ring of recent moves. */
#include "tables/events.h"

#define HISTORY_LEN 4096
#define OLD_FAULTS_LEN 1024

static void (*listener)(struct sb_event_record *event) __ro_after_init;

/* Guards all below. Only moves take it, and never with a QP's lock held. */
DEFINE_SPINLOCK(sb_events_lock);
static struct sb_event_record history[HISTORY_LEN];
static u64 last_id;
/* Any user can flush `history` with moves. The faults that leave it go here. */
static struct sb_event_record old_faults[OLD_FAULTS_LEN];
static u64 old_fault_count;

static bool is_routine(const struct sb_event *event)
{
	return event->reason == SEQBALANCE_REASON_CNP ||
	       event->reason == SEQBALANCE_REASON_DELAY ||
	       event->reason == SEQBALANCE_REASON_MANUAL ||
	       event->reason == SEQBALANCE_REASON_RESTORE;
}

static void remember(const struct sb_event_record *event)
{
	struct sb_event_record *slot = &history[event->id % HISTORY_LEN];

	if (slot->id && !is_routine(&slot->what)) {
		swap(*slot, old_faults[old_fault_count % OLD_FAULTS_LEN]);
		old_fault_count++;
	}
	put_pid(slot->owner.pid);
	*slot = *event;
}

void sb_events_add(struct sb_qp *qp, const struct sb_event *what)
{
	const struct sb_peer *peer = sb_qp_peer(qp);
	struct sb_event_record event = {
		.time_ns = ktime_get_real_ns(),
		.net = peer->key.net->net_cookie,
		.src = peer->key.local,
		.dst = peer->key.remote,
		.lqpn = READ_ONCE(qp->local.qpn),
		.rqpn = qp->remote_qpn,
		.what = *what,
	};

	spin_lock_bh(&qp->lock);
	event.owner = qp->owner;
	get_pid(event.owner.pid);
	spin_unlock_bh(&qp->lock);
	strscpy(event.device, peer->device->name, sizeof(event.device));

	/* Sent under the lock, so that listeners get the ids in order. */
	spin_lock_bh(&sb_events_lock);
	event.id = ++last_id;
	remember(&event);
	listener(&event);
	spin_unlock_bh(&sb_events_lock);
}

/* False if it is not recent. Either way, put `event->owner.pid` afterwards. */
bool sb_events_find(u64 id, struct sb_event_record *event)
{
	spin_lock_bh(&sb_events_lock);
	*event = history[id % HISTORY_LEN];
	get_pid(event->owner.pid);
	spin_unlock_bh(&sb_events_lock);
	return id && event->id == id;
}

/* The oldest event that is still to be sent, or NULL. */
struct sb_event_record *sb_events_next(struct sb_event_cursor *cursor)
{
	struct sb_event_record *event;
	u64 id;

	lockdep_assert_held(&sb_events_lock);
	/* Events that come later are left out, or it might never end. */
	cursor->last = cursor->last ?: last_id;
	cursor->fault =
		max(cursor->fault, sb_excess(old_fault_count, OLD_FAULTS_LEN));
	for (; cursor->fault < old_fault_count; cursor->fault++) {
		event = &old_faults[cursor->fault % OLD_FAULTS_LEN];
		if (event->id > cursor->sent)
			return event->id <= cursor->last ? event : NULL;
	}
	id = max(cursor->sent, sb_excess(last_id, HISTORY_LEN)) + 1;
	return id <= cursor->last ? &history[id % HISTORY_LEN] : NULL;
}

/* Call before there is any QP. `notify` gets each event under the lock. */
void sb_events_listen(void (*notify)(struct sb_event_record *event))
{
	listener = notify;
}

/* Call once no QP and no reader is left. */
void sb_events_forget(void)
{
	size_t i;

	for (i = 0; i < HISTORY_LEN; i++)
		put_pid(history[i].owner.pid);
	for (i = 0; i < OLD_FAULTS_LEN; i++)
		put_pid(old_faults[i].owner.pid);
}

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_TABLES_EVENTS_H
#define SB_TABLES_EVENTS_H

#include "tables/qp.h"

/* It outlives the QP and the device, and holds a reference to `owner.pid`. */
struct sb_event_record {
	u64 id;
	u64 time_ns;
	/* The cookie of the namespace that the packets are in. */
	u64 net;
	struct in6_addr src;
	struct in6_addr dst;
	u32 lqpn;
	u32 rqpn;
	struct sb_owner owner;
	struct sb_event what;
	char device[IB_DEVICE_NAME_MAX];
};

/* `sent` and `last` are IDs, and `fault` counts the older faults. */
struct sb_event_cursor {
	u64 sent;
	u64 last;
	u64 fault;
};

extern spinlock_t sb_events_lock;

void sb_events_add(struct sb_qp *qp, const struct sb_event *what);
bool sb_events_find(u64 id, struct sb_event_record *event);
struct sb_event_record *sb_events_next(struct sb_event_cursor *cursor);
void sb_events_listen(void (*notify)(struct sb_event_record *event));
void sb_events_forget(void);

#endif

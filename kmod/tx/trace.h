/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM seqbalance

#if !defined(SB_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define SB_TRACE_H

#include <linux/tracepoint.h>

#include "tables/path.h"
#include "tables/qp.h"

/* clang-format off */
#define SB_QP_FIELDS				\
	__array(u8, src, 16)			\
	__array(u8, dst, 16)			\
	__field(u32, lqpn)			\
	__field(u32, rqpn)			\
	__field(u16, sport)

#define SB_QP_ASSIGN(qp, port)						\
	do {								\
		memcpy(__entry->src, &sb_qp_peer(qp)->key.local, 16);	\
		memcpy(__entry->dst, &sb_qp_peer(qp)->key.remote, 16);	\
		__entry->lqpn = READ_ONCE((qp)->local.qpn);		\
		__entry->rqpn = (qp)->remote_qpn;			\
		__entry->sport = (port);				\
	} while (0)

#define SB_QP_FORMAT "src=%pI6c dst=%pI6c lqpn=%u rqpn=%u sport=%u"
#define SB_QP_VALUES \
	__entry->src, __entry->dst, __entry->lqpn, __entry->rqpn, __entry->sport

TRACE_EVENT(seqbalance_cnp,
	    TP_PROTO(const struct sb_qp *qp, u16 port, bool sent),
	    TP_ARGS(qp, port, sent),
	    TP_STRUCT__entry(SB_QP_FIELDS
			     __field(bool, sent)),
	    TP_fast_assign(SB_QP_ASSIGN(qp, port);
			   __entry->sent = sent;),
	    TP_printk(SB_QP_FORMAT " %s", SB_QP_VALUES,
		      __entry->sent ? "sent" : "received")
);

/* The numbers are those of the uapi enums, which never change. */
TRACE_EVENT(seqbalance_move,
	    TP_PROTO(const struct sb_qp *qp, const struct sb_event *event),
	    TP_ARGS(qp, event),
	    TP_STRUCT__entry(SB_QP_FIELDS
			     __field(u16, old_sport)
			     __field(u8, type)
			     __field(u8, reason)),
	    TP_fast_assign(SB_QP_ASSIGN(qp, event->port);
			   __entry->old_sport = event->old_port;
			   __entry->type = event->type;
			   __entry->reason = event->reason;),
	    TP_printk(SB_QP_FORMAT " old_sport=%u type=%s reason=%s",
		      SB_QP_VALUES, __entry->old_sport,
		      __print_symbolic(__entry->type, { 0, "idle" },
				       { 1, "drained" }, { 2, "forced" },
				       { 3, "aborted" }),
		      __print_symbolic(__entry->reason, { 1, "cnp" },
				       { 2, "delay" }, { 3, "manual" },
				       { 4, "restore" }, { 5, "dead-path" },
				       { 6, "mtu" }))
);

TRACE_EVENT(seqbalance_path,
	    TP_PROTO(const struct sb_qp *qp, const struct sb_path_view *path),
	    TP_ARGS(qp, path),
	    TP_STRUCT__entry(SB_QP_FIELDS
			     __field(u32, queue_us)
			     __field(u8, state)),
	    TP_fast_assign(SB_QP_ASSIGN(qp, path->port);
			   __entry->queue_us = path->queue_ns / SB_US;
			   __entry->state = path->state;),
	    TP_printk(SB_QP_FORMAT " queue_us=%u state=%s", SB_QP_VALUES,
		      __entry->queue_us,
		      __print_symbolic(__entry->state, { 0, "unknown" },
				       { 1, "clear" }, { 2, "congested" },
				       { 3, "dead" }))
);

/* clang-format on */
#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH tx
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>

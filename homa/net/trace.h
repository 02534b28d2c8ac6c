/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Packet tracepoints. "id" is always the client's, so one filter follows both ends. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM homa

#if !defined(_HOMA_NET_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _HOMA_NET_TRACE_H

#include <linux/tracepoint.h>

#include "../base/metrics.h"
#include "flow.h"

DECLARE_EVENT_CLASS(homa_packet,
	TP_PROTO(const struct homa_flow *flow, const struct homa_packet *pkt),
	TP_ARGS(flow, pkt),
	TP_STRUCT__entry(
		__field(u64, id)
		__array(u8, peer, sizeof(struct in6_addr))
		__field(u8, type)
		__field(u8, priority)
		__field(bool, retransmit)
		__field(u64, offset)
		__field(u32, length)
	),
	TP_fast_assign(
		__entry->id = pkt->id & ~1ULL;
		memcpy(__entry->peer, &flow->daddr, sizeof(__entry->peer));
		__entry->type = pkt->type;
		__entry->priority = pkt->priority;
		__entry->retransmit = pkt->retransmit;
		__entry->offset = pkt->offset;
		__entry->length = pkt->length;
	),
	TP_printk("id=%llu peer=%pI6c %s offset=%llu length=%d priority=%u%s",
		  __entry->id, __entry->peer,
		  __print_symbolic(__entry->type, { 0x10, "DATA" },
				   { 0x11, "GRANT" }, { 0x12, "RESEND" },
				   { 0x13, "RPC_UNKNOWN" }, { 0x14, "BUSY" },
				   { 0x15, "CUTOFFS" }, { 0x16, "FREEZE" },
				   { 0x17, "NEED_ACK" }, { 0x18, "ACK" },
				   { 0x19, "START_MSG" }),
		  __entry->offset, __entry->length, __entry->priority,
		  __entry->retransmit ? " again" : "")
);

#define HOMA_PACKET_EVENT(name) \
	DEFINE_EVENT(homa_packet, name, \
		     TP_PROTO(const struct homa_flow *flow, \
			      const struct homa_packet *pkt), \
		     TP_ARGS(flow, pkt))

HOMA_PACKET_EVENT(homa_packet_out);
HOMA_PACKET_EVENT(homa_packet_in);

TRACE_EVENT(homa_packet_drop,
	TP_PROTO(u64 id, enum homa_counter reason),
	TP_ARGS(id, reason),
	TP_STRUCT__entry(
		__field(u64, id)
		__array(char, reason, 24)
	),
	TP_fast_assign(
		__entry->id = id & ~1ULL;
		strscpy_pad(__entry->reason, homa_counter_name(reason),
			    sizeof(__entry->reason));
	),
	TP_printk("id=%llu %s", __entry->id, __entry->reason)
);

#endif /* _HOMA_NET_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>

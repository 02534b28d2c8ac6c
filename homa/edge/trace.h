/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Tracepoints. "id" is always the client's, so one filter follows both ends. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM homa

#if !defined(_HOMA_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _HOMA_TRACE_H

#include <linux/tracepoint.h>

#include "../object/rpc.h"
#include "metrics.h"

DECLARE_EVENT_CLASS(homa_rpc,
	TP_PROTO(const struct homa_rpc *rpc),
	TP_ARGS(rpc),
	TP_STRUCT__entry(
		__field(u64, id)
		__array(u8, peer, sizeof(struct in6_addr))
		__field(u16, port)
		__field(u16, peer_port)
		__field(bool, server)
		__field(u32, tx_length)
		__field(u32, tx_sent)
		__field(u32, tx_granted)
		__field(u32, rx_length)
		__field(u32, rx_received)
		__field(u32, rx_granted)
		__field(int, error)
	),
	TP_fast_assign(
		__entry->id = rpc->key.id & ~1ULL;
		memcpy(__entry->peer, &rpc->flow.daddr, sizeof(__entry->peer));
		__entry->port = rpc->flow.sport;
		__entry->peer_port = rpc->flow.dport;
		__entry->server = !homa_is_client(rpc);
		__entry->tx_length = rpc->tx.message.length;
		__entry->tx_sent = rpc->tx.sent;
		__entry->tx_granted = rpc->tx.granted;
		__entry->rx_length = rpc->rx.length;
		__entry->rx_received = rpc->rx.received;
		__entry->rx_granted = rpc->rx.granted;
		__entry->error = rpc->error;
	),
	TP_printk("id=%llu %s port=%u peer=[%pI6c]:%u tx=%u/%u/%u rx=%u/%u/%u error=%d",
		  __entry->id, __entry->server ? "server" : "client",
		  __entry->port, __entry->peer, __entry->peer_port,
		  __entry->tx_sent, __entry->tx_granted, __entry->tx_length,
		  __entry->rx_received, __entry->rx_granted,
		  __entry->rx_length, __entry->error)
);

#define HOMA_RPC_EVENT(name) \
	DEFINE_EVENT(homa_rpc, name, TP_PROTO(const struct homa_rpc *rpc), \
		     TP_ARGS(rpc))

HOMA_RPC_EVENT(homa_rpc_create);
HOMA_RPC_EVENT(homa_rpc_send);		/* the application gave us a message */
HOMA_RPC_EVENT(homa_rpc_stall);		/* the pool has no room */
HOMA_RPC_EVENT(homa_rpc_probe);		/* the peer has been quiet */
HOMA_RPC_EVENT(homa_rpc_complete);	/* the last byte arrived */
HOMA_RPC_EVENT(homa_rpc_deliver);	/* the application has the message */
HOMA_RPC_EVENT(homa_rpc_fail);
HOMA_RPC_EVENT(homa_rpc_end);

DECLARE_EVENT_CLASS(homa_packet,
	TP_PROTO(const struct homa_flow *flow, const struct homa_packet *pkt),
	TP_ARGS(flow, pkt),
	TP_STRUCT__entry(
		__field(u64, id)
		__array(u8, peer, sizeof(struct in6_addr))
		__field(u8, type)
		__field(u8, priority)
		__field(bool, retransmit)
		__field(u32, offset)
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
	TP_printk("id=%llu peer=%pI6c %s offset=%u length=%d priority=%u%s",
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

#endif /* _HOMA_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>

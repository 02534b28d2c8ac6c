/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* RPC tracepoints. "id" is always the client's, so one filter follows both ends. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM homa

#if !defined(_HOMA_RPC_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _HOMA_RPC_TRACE_H

#include <linux/tracepoint.h>

#include "rpc.h"

DECLARE_EVENT_CLASS(homa_rpc,
	TP_PROTO(const struct homa_rpc *rpc),
	TP_ARGS(rpc),
	TP_STRUCT__entry(
		__field(u64, id)
		__array(u8, peer, sizeof(struct in6_addr))
		__field(u16, port)
		__field(u16, peer_port)
		__field(bool, server)
		__field(u64, tx_length)
		__field(u64, tx_sent)
		__field(u64, tx_granted)
		__field(u64, rx_length)
		__field(u64, rx_received)
		__field(u64, rx_granted)
		__field(int, error)
	),
	TP_fast_assign(
		__entry->id = rpc->key.id & ~1ULL;
		memcpy(__entry->peer, &rpc->flow.daddr, sizeof(__entry->peer));
		__entry->port = rpc->flow.sport;
		__entry->peer_port = rpc->flow.dport;
		__entry->server = !homa_is_client(rpc);
		__entry->tx_length = rpc->tx.source.length;
		__entry->tx_sent = rpc->tx.sent;
		__entry->tx_granted = rpc->tx.granted;
		__entry->rx_length = rpc->rx.sink.length;
		__entry->rx_received = rpc->rx.sink.received;
		__entry->rx_granted = rpc->rx.expected.granted;
		__entry->error = rpc->error;
	),
	TP_printk("id=%llu %s port=%u peer=[%pI6c]:%u tx=%llu/%llu/%llu rx=%llu/%llu/%llu error=%d",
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

#endif /* _HOMA_RPC_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "arrival.h"
#include "port.h"
#include "table.h"

/* Returns NULL if no RPC has the id, and an error if the packet is not from its other end. */
struct homa_rpc *homa_arrival_find_rpc(const struct homa_arrival *in)
{
	const struct homa_flow *flow = &in->wire.flow;
	struct homa_rpc *rpc = homa_rpc_find(in->wire.hn, in->wire.pkt.id ^ 1, &flow->daddr);

	if (rpc && (!ipv6_addr_equal(&rpc->flow.daddr, &flow->daddr) ||
		    rpc->flow.dport != flow->dport || rpc->flow.sport != flow->sport ||
		    !homa_is_bound_for(rpc->hsk, &rpc->flow.saddr, &in->wire)))
		return ERR_PTR(-EPERM);
	return rpc;
}

/* Nobody has asked for that port to be open, so it takes only what a client needs. */
static bool calls_client_port(const struct homa_inbound *wire)
{
	return wire->flow.udp_sport && !homa_is_server_id(wire->pkt.id) &&
	       wire->flow.udp_sport == READ_ONCE(wire->hn->client_port.number) &&
	       !homa_is_ping(&wire->pkt);
}

/* We look for the RPC first, since its socket may have closed or changed its port. */
enum homa_counter homa_arrival_route(struct homa_arrival *in)
{
	struct homa_inbound *wire = &in->wire;

	if (unlikely(calls_client_port(wire)))
		return HOMA_C_filtered_drops;
	in->rpc = homa_arrival_find_rpc(in);
	if (IS_ERR(in->rpc)) {
		/* These two are about more than the RPC that they name. */
		if (wire->pkt.type != HOMA_ACK && wire->pkt.type != HOMA_CUTOFFS)
			return HOMA_C_unknown_rpcs;
		in->rpc = NULL;
	}
	in->served = in->rpc;
	in->hsk = in->rpc ? in->rpc->hsk : homa_port_find(wire, &in->served);
	if (!in->hsk && homa_inbound_slave(wire))
		wire->flow.scope = homa_inbound_device(wire);
	if (!homa_inbound_is_allowed(wire, in->hsk ? &in->hsk->inet.sk : NULL))
		return HOMA_C_filtered_drops;
	return HOMA_ACCEPTED;
}

/* Whether an ack in this packet may end @rpc, which may be another socket's. We dare not run
 * that socket's own filter, which could trim the packet, so it has to ask for its ack.
 */
bool homa_arrival_reaches(const struct homa_arrival *in, struct homa_rpc *rpc)
{
	struct homa_sock *hsk = rpc->hsk;

	if (hsk == in->hsk)
		return true;
	return !rcu_access_pointer(hsk->inet.sk.sk_filter) &&
	       homa_is_bound_for(hsk, &rpc->flow.saddr, &in->wire) &&
	       homa_inbound_is_allowed(&in->wire, &hsk->inet.sk);
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ICMP errors about packets that we sent. */
#include "../edge/metrics.h"
#include "ip.h"

static bool concerns(const struct homa_icmp *icmp, const struct homa_rpc *rpc)
{
	return ipv6_addr_equal(&rpc->flow.daddr, &icmp->flow.daddr) &&
	       (icmp->error != -ENOTCONN || rpc->flow.dport == icmp->flow.dport);
}

/* Routes come back, so "unreachable" only shortens our patience. A message
 * that has arrived whole is delivered whatever became of its sender.
 */
static void apply(struct homa_rpc *rpc, int error)
{
	spin_lock_bh(&rpc->lock);
	if (error == -EHOSTUNREACH)
		rpc->soft_error = error;
	else if (!homa_rx_complete(&rpc->rx) ||
		 (!homa_is_client(rpc) && rpc->tx.message.length))
		homa_rpc_fail(rpc, error);
	spin_unlock_bh(&rpc->lock);
}

/* An error that quotes no live RPC is stale or forged. IPv4 routers need not
 * quote as far as the id, though, and then we have to believe them.
 */
static bool is_current(struct homa_sock *hsk, struct sk_buff *skb,
		       const struct homa_icmp *icmp)
{
	const struct homa_hdr *h;
	struct homa_hdr buffer;
	struct homa_rpc *rpc;

	h = skb_header_pointer(skb, icmp->offset, sizeof(buffer), &buffer);
	if (!h)
		return !homa_flow_is_ipv6(&icmp->flow);
	rpc = homa_rpc_find(hsk, be64_to_cpu(h->id), &icmp->flow.daddr);
	return rpc && concerns(icmp, rpc);
}

/* Under RCU. Returns the socket that sent the quoted packet, if one did. Hosts
 * limit their rate of errors, so one counts for all RPCs to that destination.
 */
struct sock *homa_icmp_input(struct sk_buff *skb, struct homa_icmp *icmp)
{
	struct homa_net *hn = homa_net(dev_net(skb->dev));
	struct homa_sock *hsk;
	struct homa_rpc *rpc;
	__be16 ports[2];

	if (skb_copy_bits(skb, icmp->offset, ports, sizeof(ports)))
		return NULL;
	icmp->flow.dport = ntohs(ports[1]);
	hsk = homa_sock_find(hn, ntohs(ports[0]));
	if (!hsk || !is_current(hsk, skb, icmp))
		return NULL;

	homa_count(hn, icmp_errors);
	if (icmp->error)
		list_for_each_entry_rcu(rpc, &hsk->rpcs, node)
			if (concerns(icmp, rpc))
				apply(rpc, icmp->error);
	return &hsk->inet.sk;
}

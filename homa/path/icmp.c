// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ICMP errors about packets that we sent. */
#include "ip.h"
#include "once.h"

/* With the RPC locked. Routes come back, so "unreachable" only shortens our
 * patience. A message that has arrived whole is delivered whatever became of its
 * sender.
 */
void homa_icmp_apply(struct homa_rpc *rpc, int error)
{
	if (error == -EHOSTUNREACH)
		rpc->soft_error = error;
	else if (!homa_rx_complete(&rpc->rx) ||
		 (!homa_is_client(rpc) && rpc->tx.message.length))
		homa_rpc_fail(rpc, homa_once_refused(rpc, error));
}

static struct homa_rpc *quoted_rpc(struct homa_net *hn, const struct homa_hdr *h,
				   const struct homa_flow *flow)
{
	struct homa_rpc *rpc = homa_rpc_find(hn, be64_to_cpu(h->id), &flow->daddr);

	if (rpc && ipv6_addr_equal(&rpc->flow.daddr, &flow->daddr) &&
	    rpc->flow.sport == flow->sport && rpc->flow.dport == flow->dport)
		return rpc;
	return NULL;
}

/* Hosts limit their rate of errors, so the socket's other RPCs to that destination
 * may get none. They find this one in the peer when a probe goes unanswered.
 */
static void report(struct homa_net *hn, const struct homa_icmp *icmp)
{
	struct homa_peer *peer = homa_peer_find(hn, &icmp->flow.daddr);
	struct homa_icmp_report report = {
		.time = ktime_get_ns(),
		.error = icmp->error,
		.sport = icmp->flow.sport,
		.dport = icmp->flow.dport,
	};

	if (peer)
		homa_peer_report_icmp(peer, &report);
}

/* Under RCU. Returns the socket that sent the quoted packet, if one did. An error
 * that quotes no live RPC is stale or forged. IPv4 routers need not quote as far
 * as the id, though, and then we have to believe them.
 */
struct sock *homa_icmp_input(struct sk_buff *skb, struct homa_icmp *icmp)
{
	struct homa_net *hn = homa_net(dev_net(skb->dev));
	struct homa_sock *hsk = NULL;
	struct homa_rpc *rpc = NULL;
	const struct homa_hdr *h;
	struct homa_hdr buffer;
	__be16 ports[2];

	if (skb_copy_bits(skb, icmp->offset, ports, sizeof(ports)))
		return NULL;
	icmp->flow.sport = ntohs(ports[0]);
	icmp->flow.dport = ntohs(ports[1]);
	h = skb_header_pointer(skb, icmp->offset, sizeof(buffer), &buffer);
	if (h)
		rpc = quoted_rpc(hn, h, &icmp->flow);
	else if (!homa_flow_is_ipv6(&icmp->flow))
		hsk = homa_sock_find(hn, icmp->flow.sport);
	if (rpc)
		hsk = rpc->hsk;
	if (!hsk)
		return NULL;

	homa_count(hn, icmp_errors);
	if (icmp->error)
		report(hn, icmp);
	if (icmp->error && rpc) {
		spin_lock_bh(&rpc->lock);
		homa_icmp_apply(rpc, icmp->error);
		spin_unlock_bh(&rpc->lock);
	}
	return &hsk->inet.sk;
}

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The one place where packets go onto the wire. */
#ifndef _HOMA_NET_OUTPUT_H
#define _HOMA_NET_OUTPUT_H

#include "../base/tenant.h"
#include "../msg/source.h"
#include "route.h"
#include "ticket.h"

/* What it takes to send from a socket. An answer from a closed port has only @hn. */
struct homa_outlet {
	struct homa_net *hn;
	struct sock *sk;
	struct homa_route_cache __percpu *routes;
	const struct homa_rule __rcu *rule;	/* its tenant's, if it has one */
	atomic_t holds_module;		/* once closed, only while it has skbs */
};

static inline const struct homa_rule *homa_outlet_rule(const struct homa_outlet *outlet)
{
	return static_branch_unlikely(&homa_policed) ? rcu_dereference(outlet->rule) : NULL;
}

/* A tenant's paths override its namespace's choice not to spray. @saddr is for homa_route_get(). */
static inline int homa_outlet_route(struct homa_outlet *outlet, const struct homa_flow *flow,
				    u16 label, struct homa_route *route, struct in6_addr *saddr)
{
	const struct homa_rule *rule = homa_outlet_rule(outlet);

	if (rule && rule->terms.paths && (flow->udp_dport || homa_flow_is_ipv6(flow)))
		label = homa_terms_label(&rule->terms, label);
	return homa_route_get(route, outlet->routes, outlet->sk, flow, label, saddr);
}

/* Whatever sends a packet runs as softirq does. Other contexts get there with these. */
static inline void homa_sending_begin(void)
{
	local_bh_disable();
	rcu_read_lock();
}

static inline void homa_sending_end(void)
{
	rcu_read_unlock();
	local_bh_enable();
}

bool homa_outlet_hold_module(struct homa_outlet *outlet);
void homa_outlet_release_module(struct homa_outlet *outlet);
void homa_outlet_own(struct homa_outlet *outlet, struct sk_buff *skb);
void homa_output_at(struct homa_outlet *outlet, const struct homa_flow *flow, u16 label,
		    struct homa_packet *pkt, u8 level);
void homa_output_data(struct homa_outlet *outlet, const struct homa_flow *flow,
		      const struct homa_route *route, struct homa_packet *pkt,
		      struct homa_cursor *cursor, struct homa_ticket *ticket, int cpu);

static inline void homa_output_control(struct homa_outlet *outlet, const struct homa_flow *flow,
				       u16 label, struct homa_packet *pkt)
{
	homa_output_at(outlet, flow, label, pkt, HOMA_PRIORITIES - 1);
}

#endif /* _HOMA_NET_OUTPUT_H */

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The one place where packets and ICMP errors come off the wire. */
#ifndef _HOMA_NET_INPUT_H
#define _HOMA_NET_INPUT_H

#include "../base/metrics.h"
#include "flow.h"

/* A packet that has been decoded and has passed its checksum */
struct homa_inbound {
	struct homa_packet pkt;
	struct homa_flow flow;		/* for an answer */
	struct homa_net *hn;
	struct sk_buff *skb;
	bool congested;			/* it has an ECN mark */
};

/* What an ICMP error says. @flow is that of the packet that it quotes. */
struct homa_icmp {
	struct homa_flow flow;
	unsigned int offset;		/* of the quoted Homa header */
	int error;
};

/* Returns the device by which the packet came, or the VRF above it if there is one. */
static inline int homa_inbound_device(const struct homa_inbound *in)
{
	return homa_flow_is_ipv6(&in->flow) ? inet6_iif(in->skb) : inet_iif(in->skb);
}

/* Returns the device itself if it is in a VRF, or else 0. */
static inline int homa_inbound_slave(const struct homa_inbound *in)
{
	return homa_flow_is_ipv6(&in->flow) ? inet6_sdif(in->skb) : inet_sdif(in->skb);
}

enum homa_counter homa_inbound_read(struct homa_inbound *in, struct sk_buff *skb,
				    const struct udphdr *uh);
bool homa_inbound_is_allowed(const struct homa_inbound *in, struct sock *sk);
void homa_inbound_drop(const struct homa_inbound *in, enum homa_counter reason, bool icmp);
void homa_icmp4_read(const struct sk_buff *skb, u8 type, u8 code, struct homa_icmp *icmp);
void homa_icmp6_read(const struct sk_buff *skb, u8 type, u8 code, struct homa_icmp *icmp);

#endif /* _HOMA_NET_INPUT_H */

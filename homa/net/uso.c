// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/ip6_fib.h>
#include <net/route.h>

#include "../base/compat.h"
#include "../policy/budget.h"
#include "gso.h"
#include "uso.h"

static_assert(HOMA_MAX_BURST + HOMA_USO_PACKETS * HOMA_DATA_HLEN + sizeof(struct udphdr) +
	      sizeof(struct ipv6hdr) <= IP_MAX_MTU);
static_assert(HOMA_USO_PACKETS <= UDP_MAX_SEGMENTS);

/* A neighbour beyond a veth is most likely another container on this host. */
static bool stays_on_host(const struct dst_entry *dst, const struct homa_flow *flow)
{
	const struct net_device_ops *ops = dst->dev->netdev_ops;
	struct net_device *end = ops->ndo_get_peer_dev ? ops->ndo_get_peer_dev(dst->dev) : NULL;

	if (!end || homa_has_filters(end, ingress))
		return false;
	if (homa_flow_is_ipv6(flow))
		return !(container_of(dst, struct rt6_info, dst)->rt6i_flags & RTF_GATEWAY);
	return !container_of(dst, struct rtable, dst)->rt_gw_family;
}

/* Our own kind of batch holds five times as many packets, and UDP delivers it whole, which it
 * never does with this kind. So ours is better unless a NIC or a tc program will see it.
 */
bool homa_uso_suits(const struct dst_entry *dst, const struct homa_flow *flow)
{
	const struct net_device *dev = dst->dev;

	if (dev->flags & IFF_LOOPBACK)
		return false;
	return homa_has_filters(dev, egress) ||
	       (dev->features & NETIF_F_GSO_UDP_L4 && !stays_on_host(dst, flow));
}

/* If the stack cuts a batch, even in part, it frees it at once. A device without a queue
 * passes it to others, of which we know nothing.
 */
bool homa_uso_keeps_ticket(const struct net_device *dev)
{
	return dev->features & ~dev->gso_partial_features & NETIF_F_GSO_UDP_L4 &&
	       !(dev->priv_flags & IFF_NO_QUEUE);
}

/* Put a payload in the fragments from @slot on. Returns how many, or 0 if it does not fit. */
static noinline u32 attach_slowly(struct sk_buff *skb, struct homa_cursor *cursor, u32 slot,
				  u32 length)
{
	if (homa_cursor_span(cursor, length, MAX_SKB_FRAGS - slot) < length)
		return 0;
	skb_shinfo(skb)->nr_frags = slot;
	homa_cursor_attach(cursor, skb, length);
	/* Our caller adds up the lengths. */
	skb_len_add(skb, -length);
	return skb_shinfo(skb)->nr_frags - slot;
}

/* Append up to @length bytes to @skb, which holds just the first packet's header. Returns how
 * many. There is more than one packet, of which at least the first fits.
 */
noinline u32 homa_uso_fill(struct sk_buff *skb, struct homa_cursor *cursor, u32 length, u32 mss)
{
	struct homa_data_hdr *headers = napi_alloc_frag((length - 1) / mss * HOMA_DATA_HLEN);
	const struct homa_data_hdr *first = (const void *)skb->data;
	struct skb_shared_info *shinfo = skb_shinfo(skb);
	u32 done = mss, count = 0, slot, start, part, used;
	u64 offset = homa_data_offset(first);
	struct page *page;

	homa_cursor_attach(cursor, skb, mss);
	if (!headers)
		return mss;
	page = virt_to_head_page(headers);
	start = (void *)headers - page_address(page);
	for (slot = shinfo->nr_frags; done < length && slot + 1 < MAX_SKB_FRAGS; slot += 1 + used) {
		part = min(mss, length - done);
		used = homa_cursor_attach_more(cursor, &shinfo->frags[slot + 1],
					       MAX_SKB_FRAGS - slot - 1, part) ?:
		       attach_slowly(skb, cursor, slot + 1, part);
		if (!used)
			break;
		homa_frag_fill(&shinfo->frags[slot], page, start + count * HOMA_DATA_HLEN,
			       HOMA_DATA_HLEN);
		headers[count] = *first;
		homa_data_set_offset(&headers[count++], offset + done);
		done += part;
	}
	if (!count) {
		put_page(page);
		return mss;
	}
	/* The allocation gave us the reference for one of the headers. */
	page_ref_add(page, count - 1);
	skb_len_add(skb, done - mss + count * HOMA_DATA_HLEN);
	shinfo->nr_frags = slot;
	shinfo->gso_type = SKB_GSO_UDP_L4;
	shinfo->gso_size = HOMA_DATA_HLEN + mss;
	shinfo->gso_segs = count + 1;
	return done;
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The kernel does not export skb_gro_receive(), so append() does that job here. */
#include <linux/if_vlan.h>
#include <linux/module.h>
#include <net/gro.h>
#include <net/protocol.h>

#include "../policy/budget.h"
#include "gro.h"
#include "gso.h"

/* Check the bytes from @offset on, using the NIC's sum if there is one. */
static bool gro_checksum_holds(struct sk_buff *skb, unsigned int offset,
			       const void *iph)
{
	u32 length = skb->len - offset;

	if (skb->ip_summed == CHECKSUM_PARTIAL &&
	    skb_checksum_start_offset(skb) >= (int)offset)
		return true;
	if (NAPI_GRO_CB(skb)->csum_valid &&
	    !homa_checksum(iph, length, IPPROTO_HOMA, NAPI_GRO_CB(skb)->csum))
		return true;
	return !homa_checksum(iph, length, IPPROTO_HOMA, homa_sum_from(skb, offset));
}

static bool same_service(const void *a, const void *b)
{
	const struct ipv6hdr *a6 = a, *b6 = b;
	const struct iphdr *a4 = a, *b4 = b;

	if (homa_header_is_ipv6(a))
		return *(const __be32 *)a == *(const __be32 *)b &&
		       a6->hop_limit == b6->hop_limit;
	return a4->tos == b4->tos && a4->ttl == b4->ttl &&
	       a4->frag_off == b4->frag_off;
}

/* Whether @skb's header, @h, follows on from @batch's and otherwise equals it. */
static bool continues(struct sk_buff *batch, const struct homa_data_hdr *first,
		      struct sk_buff *skb, const struct homa_data_hdr *h)
{
	const size_t from = offsetof(struct homa_data_hdr, message_length);
	const size_t to = offsetof(struct homa_data_hdr, offset);

	return homa_data_offset(h) == homa_data_offset(first) + skb_gro_len(batch) &&
	       homa_data_length(h) == homa_data_length(first) &&
	       skb_gro_len(skb) <= skb_shinfo(batch)->gso_size &&
	       skb_gro_len(batch) + skb_gro_len(skb) <= HOMA_MAX_BURST &&
	       h->common.incarnation == first->common.incarnation &&
	       h->common.flags == first->common.flags &&
	       !memcmp((const void *)h + from, (const void *)first + from,
		       to - from);
}

/* Take a payload that is all in pages, so that its skb can be reused at once. */
static bool take_pages(struct sk_buff *to, struct sk_buff *from)
{
	struct skb_shared_info *dest = skb_shinfo(to), *source = skb_shinfo(from);
	u32 own_size = SKB_TRUESIZE(skb_end_offset(from));
	unsigned int i;

	if (skb_headlen(from) || source->frag_list || dest->frag_list ||
	    dest->nr_frags + source->nr_frags > MAX_SKB_FRAGS ||
	    source->flags || dest->flags || to->pp_recycle != from->pp_recycle ||
	    skb_cloned(from) || skb_cloned(to) ||
	    from->truesize < own_size + from->len)
		return false;
	for (i = 0; i < source->nr_frags; i++)
		dest->frags[dest->nr_frags++] = source->frags[i];
	source->nr_frags = 0;
	to->len += from->len;
	to->data_len += from->len;
	to->truesize += from->truesize - own_size;
	from->len = 0;
	from->data_len = 0;
	from->truesize = own_size;
	return true;
}

/* The stack warns if it holds a native batch whose protocol has gone, so each of those holds
 * the module until it is complete.
 */
static void release_batch(struct sk_buff *batch)
{
	module_put(THIS_MODULE);
}

static bool append(struct sk_buff *batch, struct sk_buff *skb, bool native)
{
	struct sk_buff *last = NAPI_GRO_CB(batch)->last;
	u32 length = skb_gro_len(skb), truesize;

	if (!pskb_may_pull(skb, skb_gro_offset(skb)))
		return false;
	if (NAPI_GRO_CB(batch)->count == 1) {
		if (native && !try_module_get(THIS_MODULE))
			return false;
		skb_orphan(batch);
		batch->destructor = native ? release_batch : NULL;
	}
	skb_orphan(skb);
	__skb_pull(skb, skb_gro_offset(skb));
	NAPI_GRO_CB(batch)->count++;
	NAPI_GRO_CB(skb)->same_flow = 1;

	truesize = skb->truesize;
	if (take_pages(last, skb)) {
		NAPI_GRO_CB(skb)->free = NAPI_GRO_FREE;
		if (last == batch)
			return true;
		truesize -= skb->truesize;
	} else {
		if (last == batch)
			skb_shinfo(batch)->frag_list = skb;
		else
			last->next = skb;
		NAPI_GRO_CB(batch)->last = skb;
	}
	batch->len += length;
	batch->data_len += length;
	batch->truesize += truesize;
	return true;
}

static struct sk_buff *find_batch(struct list_head *head, unsigned int offset,
				  const struct homa_data_hdr *h)
{
	const struct homa_hdr *other;
	struct sk_buff *batch;

	list_for_each_entry(batch, head, list) {
		if (!NAPI_GRO_CB(batch)->same_flow)
			continue;
		other = (const void *)batch->data + offset;
		if (other->id == h->common.id && other->sport == h->common.sport &&
		    other->dport == h->common.dport)
			return batch;
	}
	return NULL;
}

/* Only extended packets of long messages are held and merged. One-packet messages get a
 * hash, so that RPS can spread what a NIC sees as one flow. The IP header starts @below
 * bytes before ours.
 */
static struct sk_buff *gro_receive(struct list_head *head, struct sk_buff *skb,
				   unsigned int below, bool native)
{
	unsigned int offset = skb_gro_offset(skb);
	const struct homa_data_hdr *h, *first;
	struct sk_buff *batch;
	bool last;

	h = skb_gro_header(skb, offset + HOMA_DATA_HLEN, offset);
	if (!h || h->common.type != HOMA_DATA)
		goto flush;
	skb_gro_pull(skb, HOMA_DATA_HLEN);
	if (homa_data_length(h) <= skb_gro_len(skb)) {
		/* In UDP the NIC has hashed ports that may never change. */
		if (!native || !skb->l4_hash)
			skb_set_hash(skb, homa_id_hash(be64_to_cpu(h->common.id)),
				     PKT_HASH_TYPE_L4);
		goto flush;
	}
	/* The stack would not see a sender's own pages inside a batch, and copy them. */
	if (homa_is_native(h) != native || !(h->common.doff_version & 0xf) ||
	    !skb_gro_len(skb) || skb_zcopy(skb))
		goto flush;

	batch = find_batch(head, offset, h);
	if (!batch)
		return NULL;
	first = (const void *)batch->data + offset;
	if (NAPI_GRO_CB(skb)->flush || !continues(batch, first, skb, h) ||
	    !same_service((const void *)first - below, (const void *)h - below))
		return batch;
	if (native && (!gro_checksum_holds(skb, offset, (const void *)h - below) ||
		       (NAPI_GRO_CB(batch)->count == 1 &&
			!gro_checksum_holds(batch, offset,
					    (const void *)first - below))))
		return batch;

	last = skb_gro_len(skb) < skb_shinfo(batch)->gso_size ||
	       homa_data_offset(h) + skb_gro_len(skb) == homa_data_length(h);
	return append(batch, skb, native) && !last ? NULL : batch;
flush:
	NAPI_GRO_CB(skb)->flush = 1;
	return NULL;
}

static void gro_complete(struct sk_buff *skb, unsigned int offset)
{
	const struct homa_hdr *h = (const void *)skb->data + offset;

	homa_make_batch(skb, offset, skb_shinfo(skb)->gso_size,
			NAPI_GRO_CB(skb)->count);
	if (!skb->l4_hash)
		skb_set_hash(skb, homa_id_hash(be64_to_cpu(h->id)),
			     PKT_HASH_TYPE_L4);
}

/* Each packet was checked as it joined. If the batch is forwarded, it gets new
 * checksums when it is segmented.
 */
static int native_gro_complete(struct sk_buff *skb, int offset,
			       unsigned int below)
{
	gro_complete(skb, offset);
	homa_defer_checksum(skb, skb->data + offset - below, offset, IPPROTO_HOMA);
	skb_orphan(skb);
	return 0;
}

static struct sk_buff *homa_ipv4_gro_receive(struct list_head *head,
					     struct sk_buff *skb)
{
	return gro_receive(head, skb, sizeof(struct iphdr), true);
}

static int homa_ipv4_gro_complete(struct sk_buff *skb, int offset)
{
	return native_gro_complete(skb, offset, sizeof(struct iphdr));
}

/* Packets with extension headers fail the checksum test here, and so are not merged. */
static struct sk_buff *homa_ipv6_gro_receive(struct list_head *head,
					     struct sk_buff *skb)
{
	return gro_receive(head, skb, sizeof(struct ipv6hdr), true);
}

static int homa_ipv6_gro_complete(struct sk_buff *skb, int offset)
{
	return native_gro_complete(skb, offset, sizeof(struct ipv6hdr));
}

struct sk_buff *homa_udp_gro_receive(struct sock *sk, struct list_head *head,
				     struct sk_buff *skb)
{
	unsigned int offset = skb_transport_offset(skb);
	const struct udphdr *uh = skb_gro_header(skb, skb_gro_offset(skb), offset);

	/* Nothing checks a batch later, so a packet needs a checksum to join one. Behind a
	 * VLAN tag we could not find the IP header.
	 */
	if (!uh || !uh->check || eth_type_vlan(skb->protocol)) {
		NAPI_GRO_CB(skb)->flush = 1;
		return NULL;
	}
	return gro_receive(head, skb,
			   skb_gro_offset(skb) - skb_network_offset(skb), false);
}

int homa_udp_gro_complete(struct sock *sk, struct sk_buff *skb, int offset)
{
	gro_complete(skb, offset);
	homa_defer_checksum(skb, skb_network_header(skb),
			    offset - sizeof(struct udphdr), IPPROTO_UDP);
	return 0;
}

static const struct net_offload homa_ipv4_offload = {
	.callbacks = {
		.gso_segment = homa_gso_segment,
		.gro_receive = homa_ipv4_gro_receive,
		.gro_complete = homa_ipv4_gro_complete,
	},
};

static const struct net_offload homa_ipv6_offload = {
	.callbacks = {
		.gso_segment = homa_gso_segment,
		.gro_receive = homa_ipv6_gro_receive,
		.gro_complete = homa_ipv6_gro_complete,
	},
};

int homa_offload_start(void)
{
	if (inet_add_offload(&homa_ipv4_offload, IPPROTO_HOMA))
		return -EBUSY;
	if (!inet6_add_offload(&homa_ipv6_offload, IPPROTO_HOMA))
		return 0;
	inet_del_offload(&homa_ipv4_offload, IPPROTO_HOMA);
	return -EBUSY;
}

void homa_offload_stop(void)
{
	inet6_del_offload(&homa_ipv6_offload, IPPROTO_HOMA);
	inet_del_offload(&homa_ipv4_offload, IPPROTO_HOMA);
}

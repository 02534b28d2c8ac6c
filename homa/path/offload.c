// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A module cannot have a GSO type of its own, so batches borrow SKB_GSO_SCTP.
 * Only software devices claim it, and they pass batches on whole; for the rest,
 * the stack picks the segmenter by IP protocol, and so comes here.
 */
#include <linux/delay.h>
#include <linux/if_vlan.h>
#include <linux/sctp.h>
#include <net/gro.h>
#include <net/protocol.h>
#include <net/xfrm.h>

#include "ip.h"
#include "offload.h"
#include "ticket.h"

#define DATA_HLEN sizeof(struct homa_data_hdr)

static bool homa_gro_stopped __read_mostly;

static bool is_native(const struct homa_data_hdr *h)
{
	return h->common.flags & HOMA_FLAG_CHECKSUM;
}

/* The stack checks gso_size against the MTU, adding the headers that it knows
 * of: SCTP's, or a tunnel's. So gso_size includes the rest of ours.
 */
static u32 gso_padding(const struct homa_data_hdr *h)
{
	return DATA_HLEN - (is_native(h) ? sizeof(struct sctphdr) : 0);
}

/* The Homa header is at @offset from skb->data. */
void homa_make_batch(struct sk_buff *skb, unsigned int offset, u32 mss, u32 count)
{
	const struct homa_data_hdr *h = (void *)skb->data + offset;
	struct skb_shared_info *shinfo = skb_shinfo(skb);

	shinfo->gso_type |= SKB_GSO_SCTP;
	shinfo->gso_size = mss + gso_padding(h);
	shinfo->gso_segs = count;
	if (is_native(h))
		return;
	shinfo->gso_type |= SKB_GSO_UDP_TUNNEL_CSUM;
	skb->encapsulation = 1;
	skb_set_inner_ipproto(skb, IPPROTO_HOMA);
	skb_set_inner_mac_header(skb, offset);
	skb_set_inner_network_header(skb, offset);
	skb_set_inner_transport_header(skb, offset);
}

/* The payload of each packet; skb->data is at the Homa header. */
u32 homa_segment_size(const struct sk_buff *skb)
{
	u32 padding = gso_padding((const void *)skb->data);

	if (skb_shinfo(skb)->gso_size > padding)
		return skb_shinfo(skb)->gso_size - padding;
	return skb->len - DATA_HLEN;
}

/* Leave the checksum of the header at @offset to be finished further down. */
void homa_defer_checksum(struct sk_buff *skb, const void *ip_header,
			 unsigned int offset, u8 protocol)
{
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_headroom(skb) + offset;
	skb->csum_offset = protocol == IPPROTO_UDP ?
			   offsetof(struct udphdr, check) :
			   offsetof(struct homa_hdr, check);
	*(__sum16 *)(skb->data + offset + skb->csum_offset) =
		~homa_checksum(ip_header, skb->len - offset, protocol, 0);
}

/* Whether skb_segment() may skip summing the payload. UDP's checksum is left
 * whenever the tunnel code, which follows us, will leave it too. A native one
 * never is: a bond, a bridge or a veth would pass it on to a NIC, and some NICs
 * that claim to sum any protocol know only TCP and UDP.
 */
static bool may_defer(struct sk_buff *skb, bool native)
{
	netdev_features_t enough = NETIF_F_HW_CSUM;

	if (native || !skb->dev)
		return false;
	if (skb_sec_path(skb) || (skb_dst(skb) && dst_xfrm(skb_dst(skb))))
		return false;
	if (skb->protocol == htons(ETH_P_IP))
		enough |= NETIF_F_IP_CSUM;
	else if (skb->protocol == htons(ETH_P_IPV6))
		enough |= NETIF_F_IPV6_CSUM;
	return skb->dev->features & enough;
}

/* Inside UDP, the tunnel code has hidden the link header but left its protocol. If
 * that is a VLAN's, skb_segment() would look for the tag in our header. It asks only
 * about checksums, which @features settles for any kind of IP, and the tunnel code
 * gives the segments their true protocol.
 */
static struct sk_buff *cut_payload(struct sk_buff *skb, u32 mss, bool native,
				   netdev_features_t features)
{
	unsigned int gso_size = skb_shinfo(skb)->gso_size;
	__be16 protocol = skb->protocol;
	struct sk_buff *segs;

	__skb_pull(skb, DATA_HLEN);
	skb_shinfo(skb)->gso_size = mss;
	if (!native)
		skb->protocol = htons(ETH_P_IP);
	segs = skb_segment(skb, features & ~NETIF_F_GSO_MASK);
	skb->protocol = protocol;
	skb_shinfo(skb)->gso_size = gso_size;
	return segs;
}

/* @base is the pseudo-header's sum without the length. */
static void finish_segment(struct sk_buff *seg, u32 offset, __wsum base)
{
	struct homa_data_hdr *h = (void *)skb_transport_header(seg);
	u32 length = seg->len - skb_transport_offset(seg);
	__wsum pseudo = csum_add(base, (__force __wsum)htonl(length));

	h->offset = htonl(offset);
	h->common.sequence = h->offset;
	if (!is_native(h)) {
		seg->ip_summed = CHECKSUM_NONE;
		return;
	}
	h->common.check = ~csum_fold(pseudo);
	h->common.check = gso_make_checksum(seg, ~pseudo);
}

static struct sk_buff *homa_gso_segment(struct sk_buff *skb,
					netdev_features_t features)
{
	const struct homa_data_hdr *h;
	struct sk_buff *segs, *seg;
	u32 mss, offset;
	__wsum base;

	if (!skb_is_gso_sctp(skb) || !pskb_may_pull(skb, DATA_HLEN) ||
	    skb_unclone(skb, GFP_ATOMIC))
		return ERR_PTR(-EINVAL);
	/* A device that passed the batch on whole has left this at UDP's header. */
	skb_reset_transport_header(skb);
	h = (const void *)skb->data;
	mss = homa_segment_size(skb);
	offset = ntohl(h->offset);
	base = csum_sub(csum_unfold(h->common.check),
			(__force __wsum)htonl(skb->len));
	if (may_defer(skb, is_native(h)))
		features |= NETIF_F_HW_CSUM;
	else
		features &= ~NETIF_F_CSUM_MASK;

	segs = cut_payload(skb, mss, is_native(h), features);
	if (IS_ERR(segs))
		return segs;
	for (seg = segs; seg; seg = seg->next, offset += mss)
		finish_segment(seg, offset, base);
	homa_ticket_move(skb, segs->prev);
	return segs;
}

/* Of the bytes from @offset, using the NIC's sum if there is one. */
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
	return !homa_checksum(iph, length, IPPROTO_HOMA,
			      skb_checksum(skb, offset, length, 0));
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

	return ntohl(h->offset) == ntohl(first->offset) + skb_gro_len(batch) &&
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

/* skb_gro_receive() is not exported. */
static bool append(struct sk_buff *batch, struct sk_buff *skb)
{
	struct sk_buff *last = NAPI_GRO_CB(batch)->last;
	u32 length = skb_gro_len(skb), truesize;

	if (!pskb_may_pull(skb, skb_gro_offset(skb)))
		return false;
	skb_orphan(skb);
	skb_orphan(batch);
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

/* Only parts of long messages from our own kind are held and merged. Others get
 * a hash, so that RPS can spread what a NIC sees as one flow.
 */
static struct sk_buff *gro_receive(struct list_head *head, struct sk_buff *skb,
				   unsigned int below, bool native)
{
	unsigned int offset = skb_gro_offset(skb);
	const struct homa_data_hdr *h, *first;
	struct sk_buff *batch;
	bool last;

	h = skb_gro_header(skb, offset + DATA_HLEN, offset);
	if (!h || h->common.type != HOMA_DATA || READ_ONCE(homa_gro_stopped))
		goto flush;
	skb_gro_pull(skb, DATA_HLEN);
	if (ntohl(h->message_length) <= skb_gro_len(skb)) {
		if (!skb->l4_hash)
			skb_set_hash(skb, homa_rpc_hash(be64_to_cpu(h->common.id)),
				     PKT_HASH_TYPE_L4);
		goto flush;
	}
	if (is_native(h) != native || !(h->common.doff_version & 0xf) ||
	    !skb_gro_len(skb))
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
	       ntohl(h->offset) + skb_gro_len(skb) == ntohl(h->message_length);
	return append(batch, skb) && !last ? NULL : batch;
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
		skb_set_hash(skb, homa_rpc_hash(be64_to_cpu(h->id)),
			     PKT_HASH_TYPE_L4);
}

/* Each packet was checked as it joined. If the batch is forwarded, it gets new
 * checksums when it is taken apart.
 */
static int native_gro_complete(struct sk_buff *skb, int offset,
			       unsigned int below)
{
	gro_complete(skb, offset);
	homa_defer_checksum(skb, skb->data + offset - below, offset, IPPROTO_HOMA);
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

/* After extension headers no IP header is where we look, and sums then fail. */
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

	/* A batch counts as checked. Behind a VLAN tag, IP is not where we look. */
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

/* The stack warns if it holds a batch whose protocol has gone, so first stop
 * making batches, and give NAPI time to flush the last.
 */
void homa_offload_stop(void)
{
	WRITE_ONCE(homa_gro_stopped, true);
	synchronize_net();
	msleep(20);
	inet6_del_offload(&homa_ipv6_offload, IPPROTO_HOMA);
	inet_del_offload(&homa_ipv4_offload, IPPROTO_HOMA);
}

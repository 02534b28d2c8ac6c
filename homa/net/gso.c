// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A module cannot have a GSO type of its own, so batches borrow SKB_GSO_SCTP. Only
 * software devices claim that type, and they pass batches on whole. For any other device
 * the stack picks the segmenter by IP protocol, and so comes here.
 */
#include <linux/sctp.h>
#include <net/xfrm.h>

#include "../base/compat.h"
#include "gso.h"
#include "ticket.h"

/* An skb for @size bytes of headers. A head in a page costs a fraction of one from kmalloc(). */
struct sk_buff *homa_alloc_head(unsigned int size)
{
	struct sk_buff *skb;
	void *head;

	lockdep_assert_in_softirq();
	size = SKB_DATA_ALIGN(size) + SKB_DATA_ALIGN(sizeof(struct skb_shared_info));
	head = napi_alloc_frag(size);
	if (!head)
		return NULL;
	skb = napi_build_skb(head, size);
	if (!skb)
		skb_free_frag(head);
	return skb;
}

/* The stack checks gso_size against the MTU, adding the headers that it knows
 * of: SCTP's, or a tunnel's. So gso_size includes the rest of ours.
 */
static u32 gso_padding(const struct homa_data_hdr *h)
{
	return HOMA_DATA_HLEN - (homa_is_native(h) ? sizeof(struct sctphdr) : 0);
}

/* The Homa header is at @offset from skb->data. */
noinline void homa_make_batch(struct sk_buff *skb, unsigned int offset, u32 mss, u32 count)
{
	const struct homa_data_hdr *h = (void *)skb->data + offset;
	struct skb_shared_info *shinfo = skb_shinfo(skb);

	shinfo->gso_type |= SKB_GSO_SCTP;
	shinfo->gso_size = mss + gso_padding(h);
	shinfo->gso_segs = count;
	if (homa_is_native(h))
		return;
	shinfo->gso_type |= SKB_GSO_UDP_TUNNEL_CSUM;
	skb->encapsulation = 1;
	skb_set_inner_ipproto(skb, IPPROTO_HOMA);
	skb_set_inner_mac_header(skb, offset);
	skb_set_inner_network_header(skb, offset);
	skb_set_inner_transport_header(skb, offset);
}

/* Returns the payload of each packet. skb->data must be at the Homa header. */
u32 homa_segment_size(const struct sk_buff *skb)
{
	u32 padding = gso_padding((const void *)skb->data);

	if (skb_shinfo(skb)->gso_size > padding)
		return skb_shinfo(skb)->gso_size - padding;
	return skb->len - HOMA_DATA_HLEN;
}

/* Leave the checksum of the header at @offset to be finished further down. */
void homa_defer_checksum(struct sk_buff *skb, const void *ip_header,
			 unsigned int offset, u8 protocol)
{
	struct homa_hdr *h = (void *)skb->data + offset;
	struct udphdr *uh = (void *)h;

	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_headroom(skb) + offset;
	if (protocol == IPPROTO_UDP) {
		skb->csum_offset = offsetof(struct udphdr, check);
		uh->check = ~homa_checksum(ip_header, skb->len - offset, protocol, 0);
	} else {
		skb->csum_offset = offsetof(struct homa_hdr, check);
		h->check = ~homa_native_checksum(h, ip_header, skb->len - offset, 0);
	}
}

/* Whether skb_segment() may skip summing the payload. It may for UDP whenever the tunnel
 * code, which runs after us, will leave the checksum to the device. It never may for native
 * packets: a bond, a bridge or a veth would pass the job on to a NIC, and some NICs that
 * claim to sum any protocol know only TCP and UDP.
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
static struct sk_buff *split_payload(struct sk_buff *skb, u32 mss, bool native,
				     netdev_features_t features)
{
	unsigned int gso_size = skb_shinfo(skb)->gso_size;
	__be16 protocol = skb->protocol;
	struct sk_buff *segs;

	__skb_pull(skb, HOMA_DATA_HLEN);
	skb_shinfo(skb)->gso_size = mss;
	if (!native)
		skb->protocol = htons(ETH_P_IP);
	segs = skb_segment(skb, features & ~NETIF_F_GSO_MASK);
	skb->protocol = protocol;
	skb_shinfo(skb)->gso_size = gso_size;
	return segs;
}

/* @base is the pseudo-header's sum without the length. */
static void finish_segment(struct sk_buff *seg, u64 offset, __wsum base)
{
	struct homa_data_hdr *h = (void *)skb_transport_header(seg);
	u32 length = seg->len - skb_transport_offset(seg);
	__wsum pseudo = csum_add(base, (__force __wsum)htonl(length));

	homa_data_set_offset(h, offset);
	if (!homa_is_native(h)) {
		seg->ip_summed = CHECKSUM_NONE;
		return;
	}
	h->common.check = ~csum_fold(pseudo);
	h->common.check = gso_make_checksum(seg, ~pseudo);
}

/* Whether split_lean() will do, as it does for nearly every native batch that this host sends.
 * A tunnel's segmenter has cleared skb->encapsulation, and hidden its headers, before calling us.
 */
static bool is_plain(const struct sk_buff *skb, netdev_features_t features)
{
	return homa_is_native((const void *)skb->data) && features & NETIF_F_SG &&
	       skb_shinfo(skb)->gso_type == SKB_GSO_SCTP && !skb_tnl_header_len(skb) &&
	       !skb->pp_recycle && !skb_has_frag_list(skb) &&
	       skb_headlen(skb) == HOMA_DATA_HLEN && skb->data_len &&
	       skb_headroom(skb) + HOMA_DATA_HLEN <= HOMA_MAX_LEAN_HEAD &&
	       in_softirq() && !IS_ENABLED(CONFIG_HIGHMEM);
}

/* Returns a packet with the headers of @batch, and no payload yet. */
static struct sk_buff *copy_headers(struct sk_buff *batch)
{
	unsigned int length = skb_tail_pointer(batch) - skb_mac_header(batch);
	struct sk_buff *seg = homa_alloc_head(skb_tail_pointer(batch) - batch->head);

	if (!seg)
		return NULL;
	skb_reserve(seg, skb_mac_header(batch) - batch->head);
	__skb_put_data(seg, skb_mac_header(batch), length);
	skb_copy_header(seg, batch);
	skb_gso_reset(seg);
	seg->ip_summed = CHECKSUM_NONE;
	skb_shinfo(seg)->flags = skb_shinfo(batch)->flags & SKBFL_SHARED_FRAG;
	skb_zcopy_set(seg, skb_zcopy(batch), NULL);
	return seg;
}

/* Give @seg @length bytes from *@skip bytes into **@frag, and advance. Returns their sum. */
static __wsum share_payload(struct sk_buff *seg, const skb_frag_t **frag, u32 *skip, u32 length)
{
	struct skb_shared_info *shinfo = skb_shinfo(seg);
	__wsum sum = 0;
	u32 done, part;

	skb_len_add(seg, length);
	for (done = 0; done < length; done += part) {
		part = min(length - done, skb_frag_size(*frag) - *skip);
		get_page(skb_frag_page(*frag));
		__skb_fill_page_desc_noacc(shinfo, shinfo->nr_frags++, skb_frag_page(*frag),
					   skb_frag_off(*frag) + *skip, part);
		sum = csum_block_add(sum, csum_partial(skb_frag_address(*frag) + *skip, part, 0),
				     done);
		*skip += part;
		if (*skip == skb_frag_size(*frag)) {
			++*frag;
			*skip = 0;
		}
	}
	return sum;
}

/* This costs half of what skb_segment() does, which would also copy a sender's own pages
 * in order to sum them. If the sender changes those later, the packet just fails its checksum.
 */
static struct sk_buff *split_lean(struct sk_buff *skb, u32 mss, u64 offset, __wsum base)
{
	struct sk_buff *segs = NULL, **link = &segs, *seg = NULL;
	const skb_frag_t *frag = skb_shinfo(skb)->frags;
	u32 left, length, skip = 0;
	struct homa_data_hdr *h;
	__wsum sum;

	for (left = skb->data_len; left; left -= length, offset += length) {
		seg = copy_headers(skb);
		if (!seg) {
			kfree_skb_list(segs);
			return ERR_PTR(-ENOMEM);
		}
		*link = seg;
		link = &seg->next;
		length = min(left, mss);
		sum = csum_add(share_payload(seg, &frag, &skip, length), base);
		sum = csum_add(sum, (__force __wsum)htonl(HOMA_DATA_HLEN + length));
		h = (void *)skb_transport_header(seg);
		homa_data_set_offset(h, offset);
		h->common.check = 0;
		h->common.check = csum_fold(csum_partial(h, HOMA_DATA_HLEN, sum));
	}
	segs->prev = seg;
	if (skb->destructor == sock_wfree)
		skb_set_owner_w(seg, skb->sk);
	homa_ticket_move(skb, seg);
	return segs;
}

struct sk_buff *homa_gso_segment(struct sk_buff *skb, netdev_features_t features)
{
	const struct homa_data_hdr *h;
	struct sk_buff *segs, *seg;
	__wsum base;
	u64 offset;
	u32 mss;

	if (!skb_is_gso_sctp(skb) || !pskb_may_pull(skb, HOMA_DATA_HLEN) ||
	    skb_unclone(skb, GFP_ATOMIC))
		return ERR_PTR(-EINVAL);
	/* A device that passed the batch on whole has left this at UDP's header. */
	skb_reset_transport_header(skb);
	h = (const void *)skb->data;
	mss = homa_segment_size(skb);
	offset = homa_data_offset(h);
	base = csum_sub(csum_unfold(h->common.check),
			(__force __wsum)htonl(skb->len));
	if (is_plain(skb, features))
		return split_lean(skb, mss, offset, base);
	if (may_defer(skb, homa_is_native(h)))
		features |= NETIF_F_HW_CSUM;
	else
		features &= ~NETIF_F_CSUM_MASK;

	segs = split_payload(skb, mss, homa_is_native(h), features);
	if (IS_ERR(segs))
		return segs;
	for (seg = segs; seg; seg = seg->next, offset += mss)
		finish_segment(seg, offset, base);
	homa_ticket_move(skb, segs->prev);
	return segs;
}

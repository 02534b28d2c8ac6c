// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The kernel does not export skb_gro_receive(), so append() does that job here. */
#include <linux/if_vlan.h>
#include <linux/module.h>
#include <net/gro.h>
#include <net/protocol.h>

#include "../base/compat.h"
#include "../policy/budget.h"
#include "gro.h"
#include "gso.h"

/* Check the bytes from @h on, which is at @offset, using the NIC's sum if there is one. */
static bool gro_checksum_holds(struct sk_buff *skb, unsigned int offset,
			       const struct homa_data_hdr *h, unsigned int below)
{
	const void *iph = (const void *)h - below;
	u32 length = skb->len - offset;

	if (skb->ip_summed == CHECKSUM_PARTIAL &&
	    skb_checksum_start_offset(skb) >= (int)offset)
		return true;
	if (NAPI_GRO_CB(skb)->csum_valid &&
	    !homa_native_checksum(&h->common, iph, length, NAPI_GRO_CB(skb)->csum))
		return true;
	return !homa_native_checksum(&h->common, iph, length, homa_sum_from(skb, offset));
}

/* The bytes of @type that start at @field. A call of memcmp() would cost three times as much. */
#define bytes_at(type, field) (((const struct { type bits; } __packed *)&(field))->bits)

static __always_inline bool same_service(const void *a, const void *b)
{
	const struct ipv6hdr *a6 = a, *b6 = b;
	const struct iphdr *a4 = a, *b4 = b;

	if (homa_header_is_ipv6(a))
		return *(const __be32 *)a == *(const __be32 *)b &&
		       a6->hop_limit == b6->hop_limit;
	/* The TTL follows the fragment flags. */
	return a4->tos == b4->tos && bytes_at(u32, a4->frag_off) == bytes_at(u32, b4->frag_off);
}

static_assert(offsetof(struct homa_data_hdr, offset) ==
	      offsetof(struct homa_data_hdr, message_length) + 3 * sizeof(u64));

/* This covers all that a receiver reads, except the ports, the id and the offset. The first
 * packet's time left does for all.
 */
static __always_inline bool same_fields(const struct homa_data_hdr *a,
					const struct homa_data_hdr *b)
{
	return bytes_at(u32, a->common.incarnation) == bytes_at(u32, b->common.incarnation) &&
	       a->common.doff_version == b->common.doff_version &&
	       bytes_at(u64, a->message_length) == bytes_at(u64, b->message_length) &&
	       a->ack.id == b->ack.id && bytes_at(u64, a->ack.port) == bytes_at(u64, b->ack.port);
}

/* Whether @h follows on from the @length bytes that @first begins, and otherwise equals it.
 * The upper bits of a large message's offsets must be equal too, so a batch never wraps.
 */
static __always_inline bool continues(const struct homa_data_hdr *first, u32 length,
				      const struct homa_data_hdr *h)
{
	return ntohl(h->offset) == (u64)ntohl(first->offset) + length && same_fields(first, h) &&
	       (!(h->common.flags & HOMA_FLAG_LARGE) ||
		h->common.sequence == first->common.sequence);
}

static __always_inline void point_at(skb_frag_t *frag, const void *bytes, u32 length)
{
	struct page *page = virt_to_page(bytes);
	u32 offset = offset_in_page(bytes);

	if (unlikely(PageTail(page))) {
		page = compound_head(page);
		offset = bytes - page_address(page);
	}
	homa_frag_fill(frag, page, offset, length);
}

/* Move the last @length bytes of @from, which start with @linear bytes of its head, to the
 * fragments of @to. Its skb can then be reused at once. Returns the truesize that moved, or 0.
 */
static __always_inline u32 take_pages(struct sk_buff *to, struct sk_buff *from, u32 length,
				      u32 linear)
{
	struct skb_shared_info *dest = skb_shinfo(to), *source = skb_shinfo(from);
	u32 kept = linear ? SKB_DATA_ALIGN(sizeof(*from)) : SKB_TRUESIZE(skb_end_offset(from));
	u32 count = dest->nr_frags, more = source->nr_frags, moved, i;

	if (unlikely((linear && !from->head_frag) || count + !!linear + more > MAX_SKB_FRAGS ||
		     source->flags | dest->flags || to->pp_recycle != from->pp_recycle ||
		     skb_cloned(from) || skb_cloned(to) || from->truesize < kept + length))
		return 0;
	if (linear)
		point_at(&dest->frags[count++], skb_tail_pointer(from) - linear, linear);
	for (i = 0; i < more; i++)
		dest->frags[count++] = source->frags[i];
	dest->nr_frags = count;
	source->nr_frags = 0;
	moved = from->truesize - kept;
	from->truesize = kept;
	from->len -= from->data_len;
	from->data_len = 0;
	NAPI_GRO_CB(from)->free = linear ? NAPI_GRO_FREE_STOLEN_HEAD : NAPI_GRO_FREE;
	return moved;
}

static void grow(struct sk_buff *skb, u32 length, u32 truesize)
{
	skb->len += length;
	skb->data_len += length;
	skb->truesize += truesize;
}

/* The stack warns if it holds a native batch whose protocol has gone, so each of those holds
 * the module until it is complete.
 */
static void release_batch(struct sk_buff *batch)
{
	module_put(THIS_MODULE);
}

static noinline bool begin_batch(struct sk_buff *batch, bool native)
{
	if (native && !try_module_get(THIS_MODULE))
		return false;
	skb_orphan(batch);
	batch->destructor = native ? release_batch : NULL;
	return true;
}

static noinline void chain(struct sk_buff *batch, struct sk_buff *skb)
{
	struct sk_buff *last = NAPI_GRO_CB(batch)->last;

	__skb_pull(skb, skb_gro_offset(skb));
	if (last == batch)
		skb_shinfo(batch)->frag_list = skb;
	else
		last->next = skb;
	NAPI_GRO_CB(batch)->last = skb;
	grow(batch, skb->len, skb->truesize);
}

/* GRO offers us no skb with a frag_list, so only a batch has one, and only once it is not last. */
static __always_inline bool append(struct sk_buff *batch, struct sk_buff *skb, u32 length,
				   bool native)
{
	struct sk_buff *last = NAPI_GRO_CB(batch)->last;
	u32 truesize;

	if (unlikely(skb_zcopy(skb) || !pskb_may_pull(skb, skb_gro_offset(skb))))
		return false;
	if (unlikely(NAPI_GRO_CB(batch)->count == 1) && !begin_batch(batch, native))
		return false;
	if (unlikely(skb->destructor))
		skb_orphan(skb);
	NAPI_GRO_CB(batch)->count++;
	NAPI_GRO_CB(skb)->same_flow = 1;

	truesize = take_pages(last, skb, length, length - skb->data_len);
	if (unlikely(!truesize)) {
		chain(batch, skb);
		return true;
	}
	grow(last, length, truesize);
	if (last != batch)
		grow(batch, length, truesize);
	return true;
}

static __always_inline struct sk_buff *find_batch(struct list_head *head, unsigned int offset,
						  const struct homa_data_hdr *h)
{
	const struct homa_hdr *other;
	struct sk_buff *batch;

	list_for_each_entry(batch, head, list) {
		if (!NAPI_GRO_CB(batch)->same_flow)
			continue;
		other = (const void *)batch->data + offset;
		if (other->id == h->common.id &&
		    bytes_at(u32, other->sport) == bytes_at(u32, h->common.sport))
			return batch;
	}
	return NULL;
}

/* Only extended packets of long messages begin a batch. One-packet messages get a hash, so
 * that RPS can spread what a NIC sees as one flow.
 */
static noinline void hold_or_pass(struct sk_buff *skb, const struct homa_data_hdr *h, bool native)
{
	bool whole = homa_data_length(h) <= skb_gro_len(skb);

	/* In UDP the NIC has hashed ports that may never change. */
	if (whole && (!native || !skb->l4_hash))
		skb_set_hash(skb, homa_id_hash(be64_to_cpu(h->common.id)), PKT_HASH_TYPE_L4);
	/* The stack would not see a sender's own pages inside a batch, and copy them. */
	if (whole || homa_is_native(h) != native || !(h->common.doff_version & 0xf) ||
	    !skb_gro_len(skb) || skb_zcopy(skb))
		NAPI_GRO_CB(skb)->flush = 1;
	/* Nothing checks a batch later, so it needs a checksum, and UDP sees to it that all who
	 * join have one too. Behind a VLAN tag we could not find the IP header.
	 */
	if (!native && (!((const struct udphdr *)h - 1)->check || eth_type_vlan(skb->protocol)))
		NAPI_GRO_CB(skb)->flush = 1;
}

/* A native packet's IP header starts @below bytes before ours. */
static __always_inline struct sk_buff *gro_receive(struct list_head *head, struct sk_buff *skb,
						   unsigned int below, bool native)
{
	unsigned int offset = skb_gro_offset(skb), length, so_far, mss;
	const struct homa_data_hdr *h, *first;
	struct sk_buff *batch;
	bool last;

	h = skb_gro_header(skb, offset + HOMA_DATA_HLEN, offset);
	if (unlikely(!h || h->common.type != HOMA_DATA)) {
		NAPI_GRO_CB(skb)->flush = 1;
		return NULL;
	}
	skb_gro_pull(skb, HOMA_DATA_HLEN);
	batch = find_batch(head, offset, h);
	if (unlikely(!batch))
		goto alone;
	first = (const void *)batch->data + offset;
	if (!native)
		below = (const u8 *)first - skb_network_header(batch);
	length = skb_gro_len(skb);
	so_far = skb_gro_len(batch);
	mss = skb_shinfo(batch)->gso_size;
	if (unlikely(NAPI_GRO_CB(skb)->flush || !length || length > mss ||
		     so_far + length > HOMA_MAX_BURST || !continues(first, so_far, h) ||
		     !same_service((const void *)first - below, (const void *)h - below)))
		goto alone;
	if (native && (!gro_checksum_holds(skb, offset, h, below) ||
		       (NAPI_GRO_CB(batch)->count == 1 &&
			!gro_checksum_holds(batch, offset, first, below))))
		goto alone;

	/* Going by the lower bits alone, we at worst end a batch early. */
	last = length < mss || ntohl(h->offset) + length == ntohl(h->message_length);
	if (likely(append(batch, skb, length, native)))
		return last ? batch : NULL;
	NAPI_GRO_CB(skb)->flush = 1;
	return batch;
alone:
	hold_or_pass(skb, h, native);
	return batch;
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

static noinline struct sk_buff *native_gro_receive(struct list_head *head, struct sk_buff *skb,
						   unsigned int below)
{
	return gro_receive(head, skb, below, true);
}

static struct sk_buff *homa_ipv4_gro_receive(struct list_head *head,
					     struct sk_buff *skb)
{
	return native_gro_receive(head, skb, sizeof(struct iphdr));
}

static int homa_ipv4_gro_complete(struct sk_buff *skb, int offset)
{
	return native_gro_complete(skb, offset, sizeof(struct iphdr));
}

/* Packets with extension headers fail the checksum test here, and so are not merged. */
static struct sk_buff *homa_ipv6_gro_receive(struct list_head *head,
					     struct sk_buff *skb)
{
	return native_gro_receive(head, skb, sizeof(struct ipv6hdr));
}

static int homa_ipv6_gro_complete(struct sk_buff *skb, int offset)
{
	return native_gro_complete(skb, offset, sizeof(struct ipv6hdr));
}

struct sk_buff *homa_udp_gro_receive(struct sock *sk, struct list_head *head,
				     struct sk_buff *skb)
{
	return gro_receive(head, skb, 0, false);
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

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/sock.h>

#include "source.h"

/* A full memory cgroup fails the call, rather than killing a process. */
#define HOMA_MESSAGE_GFP (GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

static const struct bio_vec *pieces_of(const struct homa_source *source)
{
	return source->many ?: source->few;
}

void homa_source_free(struct homa_source *source)
{
	while (source->count)
		put_page(pieces_of(source)[--source->count].bv_page);
	if (source->length > PAGE_SIZE)
		kfree(source->many);
}

/* Every piece but the first and the last is at least a page, which bounds the
 * fragments in a burst. On failure there is nothing to free.
 */
int homa_source_fill(struct homa_source *source, struct sock *sk,
		     struct iov_iter *from, u32 length)
{
	struct page_frag *frag = sk_page_frag(sk);
	struct bio_vec *piece;
	int err = -ENOMEM;

	*source = (struct homa_source) { .length = length };
	if (length > PAGE_SIZE) {
		source->many = kmalloc_array(DIV_ROUND_UP(length, PAGE_SIZE) + 1,
					     sizeof(*piece), HOMA_MESSAGE_GFP);
		if (!source->many)
			return err;
	}
	while (length) {
		if (!skb_page_frag_refill(32, frag, HOMA_MESSAGE_GFP))
			goto fail;
		piece = (source->many ?: source->few) + source->count++;
		piece->bv_page = frag->page;
		piece->bv_offset = frag->offset;
		piece->bv_len = min(length, frag->size - frag->offset);
		get_page(frag->page);
		frag->offset += piece->bv_len;
		length -= piece->bv_len;
		if (!copy_from_iter_full(page_address(piece->bv_page) +
					 piece->bv_offset, piece->bv_len, from)) {
			err = -EFAULT;
			goto fail;
		}
	}
	return 0;
fail:
	homa_source_free(source);
	return err;
}

/* Returns the piece that holds *@offset, which becomes relative to it. */
static const struct bio_vec *seek(const struct homa_source *source, u32 *offset)
{
	const struct bio_vec *piece = pieces_of(source);

	for (; *offset >= piece->bv_len; piece++)
		*offset -= piece->bv_len;
	return piece;
}

/* Append bytes to the linear part of @skb. */
void homa_source_copy(const struct homa_source *source, u32 offset,
		      u32 length, struct sk_buff *skb)
{
	const struct bio_vec *piece = seek(source, &offset);
	u32 part;

	for (; length; length -= part, offset = 0, piece++) {
		part = min(length, piece->bv_len - offset);
		__skb_put_data(skb, page_address(piece->bv_page) +
				    piece->bv_offset + offset, part);
	}
}

/* Append bytes to @skb as fragments that share our pages. */
void homa_source_attach(const struct homa_source *source, u32 offset,
			u32 length, struct sk_buff *skb)
{
	const struct bio_vec *piece = seek(source, &offset);
	u32 part;

	skb_len_add(skb, length);
	for (; length; length -= part, offset = 0, piece++) {
		part = min(length, piece->bv_len - offset);
		get_page(piece->bv_page);
		skb_fill_page_desc(skb, skb_shinfo(skb)->nr_frags,
				   piece->bv_page, piece->bv_offset + offset, part);
	}
}

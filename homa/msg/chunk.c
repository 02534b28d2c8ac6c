// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "../base/metrics.h"
#include "chunk.h"

/* A full memory cgroup fails the call, rather than killing a process. */
#define HOMA_MESSAGE_GFP (GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* Less than this is cheaper to copy than to pin, and would use up an skb's fragments. */
#define HOMA_LEAST_PINNED	SZ_16K

#define HOMA_MAX_PIECES(length)	(DIV_ROUND_UP(length, PAGE_SIZE) + 1)

void homa_pieces_put(const struct bio_vec *pieces, u32 count)
{
	while (count--)
		put_page(pieces[count].bv_page);
}

/* Returns how many pieces that took. On failure there is nothing to free. */
int homa_pieces_copy(struct bio_vec *pieces, struct sock *sk, struct iov_iter *from, u32 length)
{
	struct page_frag *frag = sk_page_frag(sk);
	int count = 0, err = -ENOMEM;
	u32 part;

	for (; length; length -= part) {
		if (!skb_page_frag_refill(32, frag, HOMA_MESSAGE_GFP))
			goto fail;
		part = min(length, frag->size - frag->offset);
		/* The bounds are plain to see, so we spare the hardened check of them. */
		if (_copy_from_iter(page_address(frag->page) + frag->offset, part, from) != part) {
			err = -EFAULT;
			goto fail;
		}
		get_page(frag->page);
		pieces[count++] = (struct bio_vec) { frag->page, part, frag->offset };
		frag->offset += part;
	}
	return count;
fail:
	homa_pieces_put(pieces, count);
	return err;
}

/* Neighbours in a huge page become one piece, with one reference. */
static void add_page(struct homa_chunk *chunk, struct page *page, u32 offset, u32 length)
{
	struct bio_vec *last = chunk->count ? &chunk->pieces[chunk->count - 1] : NULL;
	struct page *head = compound_head(page);

	offset += (page_to_pfn(page) - page_to_pfn(head)) << PAGE_SHIFT;
	if (last && last->bv_page == head && last->bv_offset + last->bv_len == offset) {
		last->bv_len += length;
		page_ref_dec(head);
	} else {
		chunk->pieces[chunk->count++] = (struct bio_vec) { head, length, offset };
	}
	chunk->length += length;
	chunk->pinned++;
}

/* Returns false if the bytes have to be copied instead. */
static bool pin_pages(struct homa_chunk *chunk, struct iov_iter *from, u32 most)
{
	struct page *pages[HOMA_MAX_PIECES(HOMA_CHUNK_BYTES)], **page = pages;
	size_t offset, part;
	ssize_t left;

	if (mm_account_pinned_pages(&chunk->locked, most))
		return false;
	left = iov_iter_get_pages2(from, pages, most, ARRAY_SIZE(pages), &offset);
	for (; left > 0; left -= part, offset = 0) {
		part = min_t(size_t, left, PAGE_SIZE - offset);
		add_page(chunk, *page++, offset, part);
	}
	return chunk->pinned;
}

static bool charge_chunk(struct homa_charges *charges, const struct homa_chunk *chunk)
{
	if (chunk->kind == HOMA_CHUNK_SHORT)
		return homa_charge_send(charges, chunk->length);
	return homa_charge_large(charges, chunk->length, chunk->kind == HOMA_CHUNK_WHOLE);
}

static void free_chunk(struct homa_charges *charges, struct homa_chunk *chunk)
{
	homa_add(homa_net(sock_net(charges->sk)), HOMA_C_unpinned_pages, chunk->pinned);
	mm_unaccount_pinned_pages(&chunk->locked);
	homa_pieces_put(chunk->pieces, chunk->count);
	kfree(chunk);
}

/* Take the next bytes of @from, as many as suit. With @pin they are copied only if they are
 * few, or if RLIMIT_MEMLOCK or their mapping forbids it. We read pieces by their addresses,
 * which high memory lacks.
 */
noinline struct homa_chunk *homa_chunk_make(struct homa_charges *charges, struct iov_iter *from,
					    bool pin, enum homa_chunk_kind kind)
{
	struct homa_net *hn = homa_net(sock_net(charges->sk));
	u32 length = min_t(size_t, iov_iter_count(from), HOMA_CHUNK_BYTES);
	u32 run = min_t(size_t, iov_iter_single_seg_count(from), length);
	struct homa_chunk *chunk;
	int ret = 0;

	chunk = kzalloc(struct_size(chunk, pieces, HOMA_MAX_PIECES(length)), HOMA_MESSAGE_GFP);
	if (!chunk)
		return ERR_PTR(-ENOMEM);
	refcount_set(&chunk->refs, 1);
	chunk->kind = kind;
	if (pin && run < HOMA_LEAST_PINNED) {
		length = min_t(u32, length, HOMA_LEAST_PINNED);
		pin = false;
	}
	if (pin && !IS_ENABLED(CONFIG_HIGHMEM) && pin_pages(chunk, from, run)) {
		homa_add(hn, HOMA_C_pinned_pages, chunk->pinned);
		homa_add(hn, HOMA_C_zerocopy_bytes, chunk->length);
	} else {
		ret = homa_pieces_copy(chunk->pieces, charges->sk, from, length);
		chunk->count = max(ret, 0);
		chunk->length = length;
	}
	if (ret >= 0 && charge_chunk(charges, chunk))
		return chunk;
	free_chunk(charges, chunk);
	return ERR_PTR(ret < 0 ? ret : -ENOMEM);
}

/* @chunk may be NULL. */
noinline void homa_chunk_put(struct homa_charges *charges, struct homa_chunk *chunk)
{
	struct homa_chunk *next;

	for (; chunk && refcount_dec_and_test(&chunk->refs); chunk = next) {
		next = chunk->next;
		if (chunk->kind == HOMA_CHUNK_SHORT)
			homa_uncharge_send(charges, chunk->length);
		else
			homa_uncharge_large(charges, chunk->length,
					    chunk->kind == HOMA_CHUNK_WHOLE);
		free_chunk(charges, chunk);
	}
}

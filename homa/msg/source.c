// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/module.h>

#include "source.h"

/* A lent message is fed this far past its grants, which gives its process time to wake. */
#define HOMA_FEED_AHEAD		SZ_4M

/* An outgoing message keeps its RPC alive, so about that much counts against SO_SNDBUF too. */
#define HOMA_SEND_OVERHEAD	SZ_1K

/* Skbs may outlive the socket, so a zero-copy stock holds the module. */
static void stock_put(struct sk_buff *skb, struct ubuf_info *uarg, bool uncopied)
{
	struct homa_stock *stock = container_of(uarg, struct homa_stock, uarg);
	bool holds_module = stock->zerocopy;

	if (!refcount_dec_and_test(&uarg->refcnt))
		return;
	kfree(stock->lent);
	kfree(stock);
	if (holds_module)
		module_put(THIS_MODULE);
}

HOMA_UBUF_KIND(homa_stock_kind, stock_put);

void homa_source_free(struct homa_source *source, struct homa_charges *charges)
{
	struct homa_stock *stock = source->stock;

	if (stock) {
		homa_chunk_put(charges, stock->first);
		stock_put(NULL, &stock->uarg, true);
	} else {
		homa_pieces_put(source->few, source->few[1].bv_len ? 2 : 1);
	}
	homa_uncharge_send(charges, HOMA_SEND_OVERHEAD + (stock ? 0 : source->length));
	source->stock = NULL;
	source->length = 0;
}

static noinline int add_stock(struct homa_source *source, struct homa_charges *charges, u64 length)
{
	struct homa_stock *stock = kzalloc(sizeof(*stock), GFP_KERNEL_ACCOUNT);

	if (!stock || !homa_charge_send(charges, HOMA_SEND_OVERHEAD)) {
		kfree(stock);
		return -ENOMEM;
	}
	/* The stack copies such pages before it delivers them on this host, and not before. */
	stock->uarg.flags = SKBFL_ZEROCOPY_FRAG | SKBFL_DONT_ORPHAN;
	homa_ubuf_set_kind(&stock->uarg, homa_stock_kind);
	refcount_set(&stock->uarg.refcnt, 1);
	stock->charges = charges;
	*source = (struct homa_source) { length, stock };
	return 0;
}

void homa_source_feed(struct homa_source *source, struct homa_chunk *chunk)
{
	struct homa_stock *stock = source->stock;

	if (stock->first)
		stock->last->next = chunk;
	else
		stock->first = chunk;
	stock->last = chunk;
	stock->filled += chunk->length;
}

/* On failure this frees the source. */
static noinline int fill_stock(struct homa_source *source, struct iov_iter *from, u64 bytes)
{
	struct homa_stock *stock = source->stock;
	enum homa_chunk_kind kind = HOMA_CHUNK_SHORT;
	struct homa_chunk *chunk;

	if (stock->lent)
		kind = HOMA_CHUNK_FED;
	else if (homa_is_large(source->length))
		kind = HOMA_CHUNK_WHOLE;
	while (stock->filled < bytes) {
		chunk = fatal_signal_pending(current) ? ERR_PTR(-EINTR) :
			homa_chunk_make(stock->charges, from, stock->zerocopy, kind);
		if (IS_ERR(chunk)) {
			homa_source_free(source, stock->charges);
			return PTR_ERR(chunk);
		}
		homa_source_feed(source, chunk);
		cond_resched();
	}
	return 0;
}

/* Copy all of @from. On failure there is nothing to free. */
int homa_source_copy_in(struct homa_source *source, struct homa_charges *charges,
			struct iov_iter *from)
{
	size_t length = iov_iter_count(from);
	int ret;

	if (length > PAGE_SIZE)
		return add_stock(source, charges, length) ?: fill_stock(source, from, length);
	if (!homa_charge_send(charges, HOMA_SEND_OVERHEAD + length))
		return -ENOMEM;
	*source = (struct homa_source) {};
	ret = homa_pieces_copy(source->few, charges->sk, from, length);
	if (ret < 0) {
		homa_uncharge_send(charges, HOMA_SEND_OVERHEAD + length);
		return ret;
	}
	source->length = length;
	return 0;
}

/* This takes over @buffer, even if it fails. Only a large message's receiver reports its
 * progress, so any other is filled at once.
 */
noinline int homa_source_borrow(struct homa_source *source, struct homa_charges *charges,
				struct homa_buffer *buffer, bool zerocopy)
{
	int err = add_stock(source, charges, buffer->length);

	if (err) {
		kfree(buffer);
		return err;
	}
	if (zerocopy)
		__module_get(THIS_MODULE);
	source->stock->zerocopy = zerocopy;
	source->stock->lent = buffer;
	homa_buffer_iter(buffer, ITER_SOURCE, 0, &source->stock->unfed);
	return fill_stock(source, &source->stock->unfed,
			  homa_is_large(source->length) ? HOMA_CHUNK_BYTES : source->length);
}

/* The receiver has granted the bytes up to @offset. Returns how many can be sent. */
u64 homa_source_allow(struct homa_source *source, u64 offset)
{
	struct homa_stock *stock = source->stock;

	offset = min(offset, source->length);
	if (!stock)
		return offset;
	stock->wanted = max(stock->wanted, offset);
	return min3(stock->wanted, stock->filled, stock->progress + HOMA_MAX_LEAD);
}

/* No byte below @progress will be sent again. */
noinline void homa_source_trim(struct homa_source *source, u64 progress)
{
	struct homa_stock *stock = source->stock;
	struct homa_chunk *chunk;

	if (!stock || progress <= stock->progress)
		return;
	stock->progress = progress;
	while ((chunk = stock->first) && stock->start + chunk->length <= progress) {
		stock->start += chunk->length;
		stock->first = chunk->next;
		if (stock->first)
			refcount_inc(&stock->first->refs);
		homa_chunk_put(stock->charges, chunk);
	}
}

/* Whether a thread should set @feeding, and bring the next chunk. A message that waits for
 * its turn holds little, since it is fed ahead only as far again as it has been granted.
 */
bool homa_source_is_hungry(const struct homa_source *source)
{
	const struct homa_stock *stock = source->stock;

	return stock && !stock->feeding &&
	       stock->filled < min3(source->length, stock->progress + HOMA_MAX_LEAD,
				    stock->wanted + min_t(u64, stock->wanted, HOMA_FEED_AHEAD));
}

struct homa_chunk *homa_source_next_chunk(struct homa_source *source)
{
	struct homa_stock *stock = source->stock;

	return homa_chunk_make(stock->charges, &stock->unfed, stock->zerocopy, HOMA_CHUNK_FED);
}

/* The source must have the byte at @offset. A short one's RPC must outlive the cursor. */
void homa_cursor_open(struct homa_cursor *cursor, const struct homa_source *source, u64 offset)
{
	struct homa_stock *stock = source->stock;
	const struct bio_vec *piece = source->few;
	struct homa_chunk *chunk = NULL;
	u32 left = U32_MAX;

	if (stock) {
		offset -= stock->start;
		for (chunk = stock->first; offset >= chunk->length; chunk = chunk->next)
			offset -= chunk->length;
		refcount_inc(&chunk->refs);
		refcount_inc(&stock->uarg.refcnt);
		piece = chunk->pieces;
		left = chunk->length - offset;
	}
	for (; offset >= piece->bv_len; piece++)
		offset -= piece->bv_len;
	*cursor = (struct homa_cursor) { piece, offset, left, chunk, chunk, stock };
}

noinline void __homa_cursor_close(struct homa_cursor *cursor)
{
	homa_chunk_put(cursor->stock->charges, cursor->held);
	stock_put(NULL, &cursor->stock->uarg, true);
}

/* Pass over up to @most bytes, and return them. */
static __always_inline struct bio_vec take(struct homa_cursor *cursor, u32 most)
{
	struct bio_vec part;

	if (unlikely(!cursor->left)) {
		cursor->chunk = cursor->chunk->next;
		cursor->left = cursor->chunk->length;
		cursor->piece = cursor->chunk->pieces;
		cursor->skip = 0;
	} else if (cursor->skip == cursor->piece->bv_len) {
		cursor->piece++;
		cursor->skip = 0;
	}
	part = *cursor->piece;
	part.bv_offset += cursor->skip;
	part.bv_len = min(most, part.bv_len - cursor->skip);
	cursor->skip += part.bv_len;
	cursor->left -= part.bv_len;
	return part;
}

/* Returns how many of the next @length bytes fit in @frags fragments. */
noinline u32 homa_cursor_span(const struct homa_cursor *cursor, u32 length, u32 frags)
{
	struct homa_cursor ahead = *cursor;
	u32 span = 0;

	if (length <= cursor->left && DIV_ROUND_UP(length, PAGE_SIZE) < frags)
		return length;
	while (span < length && frags--)
		span += take(&ahead, length - span).bv_len;
	return span;
}

void homa_cursor_copy(struct homa_cursor *cursor, void *to, u32 length)
{
	struct bio_vec part;

	for (; length; length -= part.bv_len, to += part.bv_len) {
		part = take(cursor, length);
		memcpy(to, page_address(part.bv_page) + part.bv_offset, part.bv_len);
	}
}

/* Append bytes to @skb as fragments that share our pages. */
noinline void homa_cursor_attach(struct homa_cursor *cursor, struct sk_buff *skb, u32 length)
{
	struct bio_vec part;

	skb_len_add(skb, length);
	for (; length; length -= part.bv_len) {
		part = take(cursor, length);
		get_page(part.bv_page);
		skb_fill_page_desc_noacc(skb, skb_shinfo(skb)->nr_frags, part.bv_page,
					 part.bv_offset, part.bv_len);
		if (cursor->chunk && cursor->chunk->pinned)
			skb_zcopy_set(skb, &cursor->stock->uarg, NULL);
	}
}

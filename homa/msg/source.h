/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The bytes of an outgoing message. A short one is a piece or two of a page. Any other has a
 * stock of chunks, which it either gets all at once, or is fed a little ahead of its grants by
 * the process that has lent its buffer. A large one frees them as its receiver progresses.
 */
#ifndef _HOMA_MSG_SOURCE_H
#define _HOMA_MSG_SOURCE_H

#include "../base/compat.h"
#include "../policy/wire.h"
#include "buffer.h"
#include "chunk.h"

/* This is under the RPC's lock, once an RPC has it. */
struct homa_stock {
	struct ubuf_info uarg;		/* the source has a reference; see homa_source_is_idle() */
	struct homa_charges *charges;
	struct homa_chunk *first;
	struct homa_chunk *last;
	u64 start;			/* the offset of @first */
	u64 filled;			/* and of the end of @last */
	u64 progress;			/* the receiver needs nothing below this again */
	u64 wanted;			/* it has granted this much, filled or not */
	bool zerocopy;

	bool feeding;			/* a thread has the next two, without the lock */
	struct homa_buffer *lent;	/* NULL if the message was copied whole */
	struct iov_iter unfed;
};

struct homa_source {
	u64 length;
	struct homa_stock *stock;	/* NULL for a short message */
	struct bio_vec few[2];		/* constant, so they need no lock */
};

/* A place in a source. It is opened under the RPC's lock, and read after it. */
struct homa_cursor {
	const struct bio_vec *piece;
	u32 skip;			/* bytes of @piece that are behind us */
	u32 left;			/* in @chunk */
	struct homa_chunk *chunk;	/* that has @piece, unless the message is short */
	struct homa_chunk *held;
	struct homa_stock *stock;
};

int homa_source_copy_in(struct homa_source *source, struct homa_charges *charges,
			struct iov_iter *from);
int homa_source_borrow(struct homa_source *source, struct homa_charges *charges,
		       struct homa_buffer *buffer, bool zerocopy);
void homa_source_free(struct homa_source *source, struct homa_charges *charges);

u64 homa_source_allow(struct homa_source *source, u64 offset);
void homa_source_trim(struct homa_source *source, u64 progress);
bool homa_source_is_hungry(const struct homa_source *source);
struct homa_chunk *homa_source_next_chunk(struct homa_source *source);
void homa_source_feed(struct homa_source *source, struct homa_chunk *chunk);

void homa_cursor_open(struct homa_cursor *cursor, const struct homa_source *source, u64 offset);
void __homa_cursor_close(struct homa_cursor *cursor);
u32 homa_cursor_span(const struct homa_cursor *cursor, u32 length, u32 frags);
void homa_cursor_copy(struct homa_cursor *cursor, void *to, u32 length);
void homa_cursor_attach(struct homa_cursor *cursor, struct sk_buff *skb, u32 length);

static inline void homa_cursor_share(struct homa_cursor *cursor, skb_frag_t *frag, u32 length)
{
	get_page(cursor->piece->bv_page);
	homa_frag_fill(frag, cursor->piece->bv_page, cursor->piece->bv_offset + cursor->skip,
		       length);
	cursor->skip += length;
	cursor->left -= length;
}

/* A shortcut for a packet that follows homa_cursor_attach() in the same skb. It fills one or two
 * fragments from @frag on, of which @room are free. Returns how many, or 0 if it does not apply.
 */
static inline u32 homa_cursor_attach_more(struct homa_cursor *cursor, skb_frag_t *frag, u32 room,
					  u32 length)
{
	u32 here = cursor->piece->bv_len - cursor->skip;

	if (likely(here >= length)) {
		homa_cursor_share(cursor, frag, length);
		return 1;
	}
	if (!here || room < 2 || cursor->left < length || cursor->piece[1].bv_len < length - here)
		return 0;
	homa_cursor_share(cursor, frag, here);
	cursor->piece++;
	cursor->skip = 0;
	homa_cursor_share(cursor, frag + 1, length - here);
	return 2;
}

static inline void homa_cursor_close(struct homa_cursor *cursor)
{
	if (cursor->held)
		__homa_cursor_close(cursor);
}

static inline bool homa_source_is_zerocopy(const struct homa_source *source)
{
	return source->stock && source->stock->zerocopy;
}

static inline bool homa_source_is_being_fed(const struct homa_source *source)
{
	return source->stock && source->stock->feeding;
}

/* Whether nothing reads the lent buffer just now: no feeder, no cursor and no skb. */
static inline bool homa_source_is_idle(const struct homa_source *source)
{
	const struct homa_stock *stock = source->stock;

	return !stock || (!stock->feeding && refcount_read(&stock->uarg.refcnt) == 1);
}

/* Whether bytes from @offset on can still be sent again */
static inline bool homa_source_has(const struct homa_source *source, u64 offset)
{
	return !source->stock || offset >= source->stock->progress;
}

#endif /* _HOMA_MSG_SOURCE_H */

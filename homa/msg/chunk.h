/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Consecutive bytes of an outgoing message, in pages that its skbs share. The pages are
 * ours, with a copy, or else the program's own.
 */
#ifndef _HOMA_MSG_CHUNK_H
#define _HOMA_MSG_CHUNK_H

#include <linux/bvec.h>
#include <linux/skbuff.h>

#include "charge.h"

#define HOMA_CHUNK_BYTES	SZ_256K

/* What a chunk is part of, which decides how it is charged */
enum homa_chunk_kind {
	HOMA_CHUNK_SHORT,		/* a message that is copied, and is not large */
	HOMA_CHUNK_WHOLE,		/* a large one that is copied all at once */
	HOMA_CHUNK_FED,			/* one from a lent buffer */
};

/* Each piece but the first and the last is at least a page. A chunk holds a reference to
 * the next, so whoever has one may read on from there without a lock.
 */
struct homa_chunk {
	struct homa_chunk *next;
	refcount_t refs;
	u32 length;
	u32 count;
	u16 pinned;			/* pages; 0 for a copy */
	u8 kind;
	struct mmpin locked;		/* its charge against RLIMIT_MEMLOCK */
	struct bio_vec pieces[];
};

int homa_pieces_copy(struct bio_vec *pieces, struct sock *sk, struct iov_iter *from, u32 length);
void homa_pieces_put(const struct bio_vec *pieces, u32 count);
struct homa_chunk *homa_chunk_make(struct homa_charges *charges, struct iov_iter *from, bool pin,
				   enum homa_chunk_kind kind);
void homa_chunk_put(struct homa_charges *charges, struct homa_chunk *chunk);

#endif /* _HOMA_MSG_CHUNK_H */

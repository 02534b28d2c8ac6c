/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Allocation within the application's receive buffer, which is never touched. */
#ifndef _HOMA_POOL_H
#define _HOMA_POOL_H

#include <linux/homa.h>

struct homa_bpage {
	u32 next_free;
	u16 pieces;		/* of messages, wherever those are */
	u16 lent;		/* those that the application holds */

	/* Pieces that forked workers hold, and that dead ones held; see msg/borrower.h. */
	u16 borrowed;
	u16 reclaimed;
};

struct homa_pool {
	void __user *start;
	u32 num_bpages;
	u32 num_free;
	u32 first_free;
	u32 shared;		/* the bpage that takes the next short piece */
	u32 shared_room;
	struct homa_bpage bpages[];
};

static inline unsigned int homa_pool_pieces(u32 length)
{
	return (length + HOMA_BPAGE_SIZE - 1) >> HOMA_BPAGE_SHIFT;
}

static inline u64 homa_pool_size(const struct homa_pool *pool)
{
	return pool ? (u64)pool->num_bpages << HOMA_BPAGE_SHIFT : 0;
}

static inline u64 homa_pool_room(const struct homa_pool *pool)
{
	if (!pool)
		return 0;
	return ((u64)pool->num_free << HOMA_BPAGE_SHIFT) + pool->shared_room;
}

struct homa_pool *homa_pool_create(void __user *start, u32 num_bpages);
bool homa_pool_alloc(struct homa_pool *pool, u32 length, u32 *offsets);
void homa_pool_free(struct homa_pool *pool, u32 length, const u32 *offsets);
void homa_pool_lend(struct homa_pool *pool, u32 length, const u32 *offsets);
bool homa_pool_take_back(struct homa_pool *pool, u32 offset);

#endif /* _HOMA_POOL_H */

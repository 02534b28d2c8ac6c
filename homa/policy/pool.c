// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/overflow.h>
#include <linux/slab.h>

#include "pool.h"

/* Pieces are aligned so that neighbouring messages share no cache line. */
#define HOMA_PIECE_ALIGN	64

/* The free list is a stack, because the latest bpage is likeliest to be cached. */
static void push_bpage(struct homa_pool *pool, u32 index)
{
	pool->bpages[index].next_free = pool->first_free;
	pool->first_free = index;
	pool->num_free++;
}

static u32 pop_bpage(struct homa_pool *pool)
{
	u32 index = pool->first_free;

	pool->first_free = pool->bpages[index].next_free;
	pool->num_free--;
	pool->bpages[index].pieces = 1;
	return index;
}

static void free_piece(struct homa_pool *pool, u32 index)
{
	if (--pool->bpages[index].pieces)
		return;
	if (index == pool->shared)
		pool->shared_room = 0;
	push_bpage(pool, index);
}

/* Free the result with kvfree(). */
struct homa_pool *homa_pool_create(void __user *start, u32 num_bpages)
{
	struct homa_pool *pool;

	pool = kvzalloc(struct_size(pool, bpages, num_bpages),
			GFP_KERNEL_ACCOUNT);
	if (!pool)
		return NULL;
	pool->start = start;
	pool->num_bpages = num_bpages;
	while (num_bpages)
		push_bpage(pool, --num_bpages);
	return pool;
}

/* Allocate all of a message or nothing. Only its last piece may share a bpage. */
bool homa_pool_alloc(struct homa_pool *pool, u32 length, u32 *offsets)
{
	u32 whole = homa_pool_pieces(length) - 1;
	u32 last = ALIGN(length - whole * HOMA_BPAGE_SIZE, HOMA_PIECE_ALIGN);
	bool shares = last <= pool->shared_room;
	u32 index;

	if (pool->num_free < whole + !shares)
		return false;
	while (whole--)
		*offsets++ = pop_bpage(pool) << HOMA_BPAGE_SHIFT;

	if (shares) {
		*offsets = ((pool->shared + 1) << HOMA_BPAGE_SHIFT) -
			   pool->shared_room;
		pool->shared_room -= last;
		pool->bpages[pool->shared].pieces++;
		return true;
	}
	index = pop_bpage(pool);
	*offsets = index << HOMA_BPAGE_SHIFT;
	if (HOMA_BPAGE_SIZE - last > pool->shared_room) {
		pool->shared = index;
		pool->shared_room = HOMA_BPAGE_SIZE - last;
	}
	return true;
}

/* Free the space of a message that the application never received. */
void homa_pool_free(struct homa_pool *pool, u32 length, const u32 *offsets)
{
	unsigned int i;

	for (i = 0; i < homa_pool_pieces(length); i++)
		free_piece(pool, offsets[i] >> HOMA_BPAGE_SHIFT);
}

void homa_pool_lend(struct homa_pool *pool, u32 length, const u32 *offsets)
{
	unsigned int i;

	for (i = 0; i < homa_pool_pieces(length); i++)
		pool->bpages[offsets[i] >> HOMA_BPAGE_SHIFT].lent++;
}

/* @offset is untrusted. It can never free a piece that is still being filled. */
bool homa_pool_take_back(struct homa_pool *pool, u32 offset)
{
	u32 index = offset >> HOMA_BPAGE_SHIFT;

	if (index >= pool->num_bpages || !pool->bpages[index].lent)
		return false;
	pool->bpages[index].lent--;
	free_piece(pool, index);
	return true;
}

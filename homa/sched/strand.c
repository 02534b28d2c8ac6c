// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>

#include "strand.h"

#define keyed(ptr) rb_entry_safe(ptr, struct homa_strand, by_key)

struct homa_strand_key {
	struct homa_send_share *share;
	unsigned long key;
};

static int strand_order(const void *wanted, const struct rb_node *node)
{
	const struct homa_strand_key *key = wanted;

	if (key->key != keyed(node)->key)
		return key->key < keyed(node)->key ? -1 : 1;
	return (key->share > keyed(node)->share) - (key->share < keyed(node)->share);
}

static bool strand_precedes(struct rb_node *a, const struct rb_node *b)
{
	return strand_order(&(struct homa_strand_key) { keyed(a)->share, keyed(a)->key }, b) < 0;
}

void homa_strands_init(struct homa_strands *strands)
{
	INIT_LIST_HEAD(&strands->by_age);
}

/* No message or ticket is left. */
void homa_strands_free(struct homa_strands *strands)
{
	struct homa_strand *strand, *next;

	list_for_each_entry_safe(strand, next, &strands->by_age, by_age)
		kfree(strand);
}

/* Each lookup tries to free one, so that they go at least as fast as they come. */
static void reap_strand(struct homa_strands *strands, u64 now)
{
	struct homa_strand *strand;

	strand = list_first_entry_or_null(&strands->by_age, struct homa_strand, by_age);
	if (!strand)
		return;
	/* Pairs with the release in homa_strand_put(). */
	if (atomic_read_acquire(&strand->users) || homa_strand_is_apart(strand, now) ||
	    now < strand->napped_at + HOMA_APART_NS) {
		list_move_tail(&strand->by_age, &strands->by_age);
		return;
	}
	rb_erase(&strand->by_key, &strands->by_key);
	list_del(&strand->by_age);
	kfree(strand);
}

/* Returns NULL if there is none, or no memory to @create one. */
noinline struct homa_strand *homa_strand_find(struct homa_strands *strands,
					      struct homa_send_share *share, unsigned long key,
					      bool create, u64 now)
{
	struct homa_strand_key wanted = { share, key };
	struct homa_strand *strand;

	reap_strand(strands, now);
	strand = keyed(rb_find(&wanted, &strands->by_key, strand_order));
	if (strand || !create)
		return strand;
	strand = kzalloc(sizeof(*strand), GFP_ATOMIC | __GFP_NOWARN);
	if (!strand)
		return NULL;
	strand->share = share;
	strand->key = key;
	INIT_LIST_HEAD(&strand->node);
	timerqueue_init(&strand->nap);
	rb_add(&strand->by_key, &strands->by_key, strand_precedes);
	list_add_tail(&strand->by_age, &strands->by_age);
	return strand;
}

/* Take the strand out of its share's turns, and end any nap. */
void homa_strand_rest(struct homa_strands *strands, struct homa_strand *strand)
{
	list_del_init(&strand->node);
	if (strand->napping)
		timerqueue_del(&strands->napping, &strand->nap);
	strand->napping = false;
}

void homa_strand_nap(struct homa_strands *strands, struct homa_strand *strand, u64 until, u64 now)
{
	homa_strand_rest(strands, strand);
	strand->napping = true;
	strand->napped_at = now;
	strand->nap.expires = until;
	timerqueue_add(&strands->napping, &strand->nap);
}

/* A completion has come that the strand waits for. The caller is a user, and needs no lock. */
void homa_strand_done(struct homa_strands *strands, struct homa_strand *strand)
{
	if (xchg(&strand->listed, 1))
		return;
	atomic_inc(&strand->users);
	llist_add(&strand->done, &strands->done);
}

/* Returns a strand whose nap this has ended, or NULL if no more are due. */
struct homa_strand *homa_strands_wake(struct homa_strands *strands, u64 now)
{
	struct timerqueue_node *nap = timerqueue_getnext(&strands->napping);
	struct homa_strand *strand = NULL;

	while (!strand && !llist_empty(&strands->done)) {
		strand = llist_entry(llist_del_first(&strands->done), struct homa_strand, done);
		/* Whoever finds this still set has completed before we look at the feeder. */
		xchg(&strand->listed, 0);
		homa_strand_put(strand);
		if (!strand->napping)
			strand = NULL;
	}
	if (!strand && nap && nap->expires <= now)
		strand = container_of(nap, struct homa_strand, nap);
	if (strand)
		homa_strand_rest(strands, strand);
	return strand;
}

/* Returns when the first nap ends, or 0. */
u64 homa_strands_wake_time(struct homa_strands *strands)
{
	struct timerqueue_node *nap = timerqueue_getnext(&strands->napping);

	return nap ? nap->expires : 0;
}

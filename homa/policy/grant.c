// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Only each sender's best message is ranked: a sender serves one at a time, so
 * granting to a second would not fill the link when the first is held up.
 *
 * That is not so of a message that its sender *shapes*, holding it to a rate of its own. It
 * would leave grants unused that others need. So it has no rank and takes none of the budget,
 * and only its window limits it.
 */
#include <linux/math.h>
#include <linux/minmax.h>

#include "grant.h"
#include "srpt.h"

/* Outstanding grants may add up to this many times what fills the link. More keeps it
 * full when some senders are busy elsewhere, but queues more in the switch, where
 * only priorities keep it out of the way of short messages.
 */
#define HOMA_OVERCOMMIT		3
#define HOMA_CROWDED_OVERCOMMIT	2

#define grouped(ptr) rb_entry_safe(ptr, struct homa_grant_node, by_sender)
#define ranked(ptr) rb_entry_safe(ptr, struct homa_grant_node, by_rank)
#define dated(ptr) rb_entry_safe(ptr, struct homa_grant_node, by_age)

static bool better(const struct homa_grant_node *a,
		   const struct homa_grant_node *b)
{
	if (a->rank != b->rank)
		return a->rank < b->rank;
	return a->birth < b->birth;
}

static bool sender_order(struct rb_node *a, const struct rb_node *b)
{
	if (grouped(a)->sender != grouped(b)->sender)
		return grouped(a)->sender < grouped(b)->sender;
	return better(grouped(a), grouped(b));
}

static bool rank_order(struct rb_node *a, const struct rb_node *b)
{
	return better(ranked(a), ranked(b));
}

static bool age_order(struct rb_node *a, const struct rb_node *b)
{
	return dated(a)->birth < dated(b)->birth;
}

static struct homa_grant_node *if_same_sender(const struct homa_grant_node *node,
					      struct rb_node *neighbour)
{
	struct homa_grant_node *other = grouped(neighbour);

	return other && other->sender == node->sender ? other : NULL;
}

static u32 left_of(u64 limit, u64 used)
{
	return min_t(u64, limit - min(limit, used), U32_MAX);
}

/* Trim @room to whole packets. A grant below one step must finish the message. */
static u32 grantable(const struct homa_grant_node *node, u32 room)
{
	u64 rest = node->length - node->granted;

	if (room >= rest)
		return rest;
	return room >= node->window.step ? rounddown(room, node->window.mss) : 0;
}

static u32 window_room(const struct homa_grant_node *node)
{
	return left_of(node->received + node->window.size, node->granted);
}

static void unrank(struct homa_ranking *ranking, struct homa_grant_node *node)
{
	rb_erase_cached(&node->by_rank, &ranking->by_rank);
	RB_CLEAR_NODE(&node->by_rank);
}

static void enter(const struct homa_grants *grants, struct homa_grant_node *node)
{
	struct homa_ranking *ranking = node->ranking;
	struct homa_grant_node *displaced;

	if (node->granted == node->length)
		return;
	if (unlikely(node->shaped)) {
		RB_CLEAR_NODE(&node->by_age);
		if (grantable(node, window_room(node)))
			rb_add_cached(&node->by_age, &ranking->shaped, age_order);
		return;
	}

	/* Unscheduled bytes earn no rank. Otherwise a message that was allowed
	 * fewer of them would stay behind every later one of its own size.
	 */
	node->rank = (u64)node->deference << HOMA_DEFERENCE_SHIFT |
		     (grants->ignore_size ? 0 : node->length - (node->granted - node->unsched));
	rb_add(&node->by_sender, &ranking->by_sender, sender_order);
	rb_add_cached(&node->by_age, &ranking->by_age, age_order);
	if (if_same_sender(node, rb_prev(&node->by_sender)))
		return;

	displaced = if_same_sender(node, rb_next(&node->by_sender));
	if (displaced)
		unrank(ranking, displaced);
	rb_add_cached(&node->by_rank, &ranking->by_rank, rank_order);
}

static void leave(struct homa_grant_node *node)
{
	struct homa_ranking *ranking = node->ranking;
	struct homa_grant_node *heir;

	if (node->granted == node->length)
		return;
	if (unlikely(node->shaped)) {
		if (!RB_EMPTY_NODE(&node->by_age))
			rb_erase_cached(&node->by_age, &ranking->shaped);
		return;
	}
	if (!RB_EMPTY_NODE(&node->by_rank)) {
		unrank(ranking, node);
		heir = if_same_sender(node, rb_next(&node->by_sender));
		if (heir)
			rb_add_cached(&heir->by_rank, &ranking->by_rank,
				      rank_order);
	}
	rb_erase(&node->by_sender, &ranking->by_sender);
	rb_erase_cached(&node->by_age, &ranking->by_age);
}

/* Unscheduled bytes are never outstanding, since a sender may claim any number. */
static void recount(struct homa_grants *grants, struct homa_grant_node *node)
{
	u64 settled = clamp_t(u64, node->received, node->unsched, node->granted);
	u32 outstanding = node->active && !node->shaped ? node->granted - settled : 0;

	grants->outstanding += outstanding - node->outstanding;
	node->ranking->outstanding += outstanding - node->outstanding;
	atomic_add(outstanding - node->outstanding, node->sender);
	node->outstanding = outstanding;
}

void homa_grant_init(struct homa_grant_node *node, struct homa_ranking *ranking, atomic_t *sender,
		     u64 length, u32 unsched, u64 birth)
{
	*node = (struct homa_grant_node) {
		.ranking = ranking,
		.sender = sender,
		.birth = birth,
		.length = length,
		.unsched = unsched,
		.granted = unsched,
	};
	RB_CLEAR_NODE(&node->by_rank);
}

/* Note a message's progress, and schedule it if it was not. */
void homa_grant_update(struct homa_grants *grants, struct homa_grant_node *node,
		       u64 received, struct homa_window window)
{
	if (unlikely(node->shaped))
		homa_grant_remove(grants, node);
	node->received = received;
	node->window = window;
	if (!node->active) {
		node->active = true;
		grants->num_active++;
		enter(grants, node);
	}
	grants->pipe = window.pipe;
	recount(grants, node);
}

/* The message loses its rank and its share of the budget until its next update. */
void homa_grant_remove(struct homa_grants *grants, struct homa_grant_node *node)
{
	if (!node->active)
		return;
	node->active = false;
	grants->num_active--;
	leave(node);
	recount(grants, node);
}

static struct homa_grant give(struct homa_grants *grants,
			      struct homa_grant_node *node, u32 bytes,
			      u8 priority)
{
	struct homa_ranking *ranking = node->ranking;

	leave(node);
	node->granted += bytes;
	enter(grants, node);
	recount(grants, node);
	if (node == dated(rb_first_cached(&ranking->by_age)))
		ranking->since_oldest = 0;
	else
		ranking->since_oldest += min(bytes, ~ranking->since_oldest);
	return (struct homa_grant) { node, node->granted, bytes, priority };
}

/* A sender's preempted message may have bytes outstanding too, up to a limit. */
static u32 room_for(const struct homa_grants *grants,
		    const struct homa_grant_node *node, u32 unused, bool best)
{
	u32 pipe = max(grants->pipe, node->window.step);
	u32 size = node->window.size, budget = HOMA_OVERCOMMIT * pipe;

	/* The best message need not wait for the messages that it preempts. */
	if (grants->max_outstanding)
		budget = max(grants->max_outstanding, node->window.step);
	else if (node->window.crowded)
		budget = HOMA_CROWDED_OVERCOMMIT * pipe;
	else if (best)
		budget += pipe / 2;
	return min3(window_room(node),
		    left_of(size + min(size, pipe), atomic_read(node->sender)),
		    left_of(budget, grants->outstanding - unused));
}

/* A short message that has yet to be granted needs nobody ranked above it.
 * Counting those would raise the priority of equals, and starve the first ones.
 */
static bool competes(const struct homa_grant_node *node)
{
	return node->outstanding || node->length - node->granted > node->window.size;
}

/* Use the lowest priorities that tell the ranks apart: the higher ones are then
 * free for a better message, which can overtake what is already queued.
 */
static bool grant_by_rank(struct homa_grants *grants, struct homa_ranking *ranking, u32 unused,
			  struct homa_grant *grant)
{
	struct homa_grant_node *node, *chosen = NULL;
	int rank = 0, chosen_rank = 0, worse = 0, top;
	u32 bytes = 0;

	for (node = ranked(rb_first_cached(&ranking->by_rank));
	     node && rank < HOMA_MAX_GRANTS;
	     node = ranked(rb_next(&node->by_rank)), rank++) {
		if (chosen) {
			worse += competes(node);
			continue;
		}
		bytes = grantable(node, room_for(grants, node, unused, !rank));
		if (bytes) {
			chosen = node;
			chosen_rank = rank;
		}
	}
	if (!chosen)
		return false;
	top = min_t(int, chosen_rank + worse, grants->top_priority);
	*grant = give(grants, chosen, bytes, max(top - chosen_rank, 0));
	return true;
}

/* Skip messages whose senders do not use their grants, or those would keep the turn. */
static struct homa_grant_node *oldest_willing(const struct homa_ranking *ranking)
{
	struct homa_grant_node *node = dated(rb_first_cached(&ranking->by_age));
	int i;

	for (i = 0; node && i < HOMA_MAX_GRANTS; i++) {
		if (node->outstanding < 2 * node->window.size)
			return node;
		node = dated(rb_next(&node->by_age));
	}
	return NULL;
}

static bool grant_by_age(struct homa_grants *grants, struct homa_ranking *ranking,
			 struct homa_grant *grant)
{
	struct homa_grant_node *node = oldest_willing(ranking);
	u32 bytes;

	if (!node)
		return false;
	bytes = grantable(node, roundup(node->window.step, node->window.mss));
	if (ranking->since_oldest < (HOMA_OLDEST_SHARE - 1) * bytes)
		return false;
	*grant = give(grants, node, bytes, grants->top_priority);
	ranking->since_oldest = 0;
	return true;
}

/* Make the next grant of @ranking, if it may have one. So many @unused bytes of others' grants
 * do not count against the budget.
 */
bool homa_grant_next(struct homa_grants *grants, struct homa_ranking *ranking, u32 unused,
		     struct homa_grant *grant)
{
	struct homa_grant_node *shaped = dated(rb_first_cached(&ranking->shaped));

	if (likely(!shaped))
		return grant_by_age(grants, ranking, grant) ||
		       grant_by_rank(grants, ranking, unused, grant);
	*grant = give(grants, shaped, grantable(shaped, window_room(shaped)), 0);
	return true;
}

/* Decide the grants to send now, where there is only one ranking. Returns how many. */
unsigned int homa_grant_plan(struct homa_grants *grants, struct homa_ranking *ranking,
			     struct homa_grant plan[HOMA_MAX_GRANTS])
{
	unsigned int count = 0;

	while (count < HOMA_MAX_GRANTS && homa_grant_next(grants, ranking, 0, &plan[count]))
		count++;
	return count;
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/minmax.h>

#include "srpt.h"

#define sized(ptr) rb_entry_safe(ptr, struct homa_srpt_node, by_size)
#define aged(ptr) rb_entry_safe(ptr, struct homa_srpt_node, by_age)

static bool srpt_shorter(struct rb_node *a, const struct rb_node *b)
{
	if (sized(a)->remaining != sized(b)->remaining)
		return sized(a)->remaining < sized(b)->remaining;
	return sized(a)->birth < sized(b)->birth;
}

static bool srpt_older(struct rb_node *a, const struct rb_node *b)
{
	return aged(a)->birth < aged(b)->birth;
}

void homa_srpt_add(struct homa_srpt *queue, struct homa_srpt_node *node)
{
	rb_add_cached(&node->by_size, &queue->by_size, srpt_shorter);
	rb_add_cached(&node->by_age, &queue->by_age, srpt_older);
	node->queued = true;
}

/* Does nothing to a node that is not queued. */
void homa_srpt_remove(struct homa_srpt *queue, struct homa_srpt_node *node)
{
	if (!node->queued)
		return;
	rb_erase_cached(&node->by_size, &queue->by_size);
	rb_erase_cached(&node->by_age, &queue->by_age);
	node->queued = false;
}

struct homa_srpt_node *homa_srpt_shortest(const struct homa_srpt *queue)
{
	return sized(rb_first_cached(&queue->by_size));
}

struct homa_srpt_node *homa_srpt_oldest(const struct homa_srpt *queue)
{
	return aged(rb_first_cached(&queue->by_age));
}

struct homa_srpt_node *homa_srpt_longer(const struct homa_srpt_node *node)
{
	return sized(rb_next(&node->by_size));
}

/* Returns the node whose turn it is. Report what it got to homa_srpt_served(). */
struct homa_srpt_node *homa_srpt_next(const struct homa_srpt *queue)
{
	if (queue->oldest_waits)
		return homa_srpt_shortest(queue);
	return homa_srpt_oldest(queue);
}

/* @node need not be queued any more. */
void homa_srpt_served(struct homa_srpt *queue,
		      const struct homa_srpt_node *node, u32 bytes)
{
	struct homa_srpt_node *oldest = homa_srpt_oldest(queue);

	if (!oldest || node->birth <= oldest->birth)
		queue->oldest_waits = (HOMA_OLDEST_SHARE - 1) * bytes;
	else
		queue->oldest_waits -= min(queue->oldest_waits, bytes);
}

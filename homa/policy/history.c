// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A client numbers its requests in order within a stream, so a stream costs one
 * record however long it runs, plus one for each run of ids that never came.
 */
#include <linux/kernel.h>
#include <linux/slab.h>

#include "history.h"
#include "ranges.h"

struct homa_stream {
	struct rb_node node;
	struct list_head by_use;
	struct homa_ranges taken;
	u64 last_used;
	u32 name;
};

#define to_stream(ptr) rb_entry_safe(ptr, struct homa_stream, node)

/* The first id of a stream, 2, has index 0. */
static u32 index_in_stream(u64 id)
{
	return (lower_32_bits(id) - 2) / 2;
}

static int stream_compare(const void *key, const struct rb_node *node)
{
	u32 name = *(const u32 *)key, other = to_stream(node)->name;

	return name < other ? -1 : name > other;
}

static bool stream_before(struct rb_node *a, const struct rb_node *b)
{
	return to_stream(a)->name < to_stream(b)->name;
}

static struct homa_stream *find_stream(const struct homa_history *history,
				       u64 id)
{
	u32 name = upper_32_bits(id);

	return to_stream(rb_find(&name, &history->streams, stream_compare));
}

static noinline struct homa_stream *add_stream(struct homa_history *history, u64 id)
{
	struct homa_stream *stream;

	stream = kzalloc(sizeof(*stream), GFP_ATOMIC | __GFP_NOWARN);
	if (!stream)
		return NULL;
	stream->name = upper_32_bits(id);
	rb_add(&stream->node, &history->streams, stream_before);
	list_add_tail(&stream->by_use, &history->by_use);
	history->size++;
	return stream;
}

static noinline void forget_stalest_stream(struct homa_history *history)
{
	struct homa_stream *stream;

	stream = list_first_entry(&history->by_use, struct homa_stream, by_use);
	history->since = max(history->since, stream->last_used);
	history->size -= 1 + stream->taken.num_gaps;
	homa_ranges_fill_all(&stream->taken);
	rb_erase(&stream->node, &history->streams);
	list_del(&stream->by_use);
	kfree(stream);
}

void homa_history_init(struct homa_history *history, u64 since)
{
	*history = (struct homa_history) { .since = since };
	INIT_LIST_HEAD(&history->by_use);
}

void homa_history_clear(struct homa_history *history)
{
	while (history->size)
		forget_stalest_stream(history);
}

/* Returns -EEXIST if @id was, or may have been, taken before. @max_size is at
 * least 2.
 */
int homa_history_take(struct homa_history *history, u64 id, u32 max_size,
		      u64 now)
{
	struct homa_stream *stream = find_stream(history, id);
	u32 index = index_in_stream(id);
	struct homa_ranges *taken;
	int added;

	if (!stream)
		stream = add_stream(history, id);
	if (!stream)
		return -ENOMEM;
	if (!list_is_last(&stream->by_use, &history->by_use))
		list_move_tail(&stream->by_use, &history->by_use);
	stream->last_used = now;

	taken = &stream->taken;
	history->size -= taken->num_gaps;
	added = homa_ranges_add(taken, index, index + 1, U32_MAX, now);
	history->size += taken->num_gaps;

	/* Closing a gap errs on the safe side: its ids count as taken. */
	while (history->size > max_size) {
		if (taken->num_gaps >= history->size / 2) {
			homa_ranges_fill(taken, homa_ranges_gap_after(taken, 0));
			history->size--;
		} else {
			forget_stalest_stream(history);
		}
	}
	return added > 0 ? 0 : added ?: -EEXIST;
}

bool homa_history_has(const struct homa_history *history, u64 id)
{
	const struct homa_stream *stream = find_stream(history, id);

	return stream && homa_ranges_contain(&stream->taken, index_in_stream(id));
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "base.h"
#include "events.h"

/* The module reads a time of 0 as "long ago", so the clock starts well after that. */
u64 now_ps = 100ULL * NSEC_PER_SEC * PS_PER_NS;

/* A binary heap, from slot 1 */
static struct entry {
	u64 when;
	struct event *event;
} *heap;
static unsigned int pending, capacity;

static void put(unsigned int slot, struct entry entry)
{
	heap[slot] = entry;
	entry.event->slot = slot;
}

/* Put @entry where it belongs, given that @slot is free. */
static void settle(unsigned int slot, struct entry entry)
{
	for (; slot > 1 && entry.when < heap[slot / 2].when; slot /= 2)
		put(slot, heap[slot / 2]);
	while (2 * slot <= pending) {
		unsigned int child = 2 * slot;

		child += child < pending && heap[child + 1].when < heap[child].when;
		if (entry.when <= heap[child].when)
			break;
		put(slot, heap[child]);
		slot = child;
	}
	put(slot, entry);
}

void event_set(struct event *event, u64 when_ps)
{
	if (pending + 1 >= capacity) {
		capacity = 2 * capacity + 64;
		heap = resize(heap, capacity, sizeof(*heap));
	}
	settle(event->slot ?: ++pending, (struct entry) { when_ps, event });
}

void events_run(void)
{
	while (pending) {
		struct entry first = heap[1];

		if (--pending)
			settle(1, heap[pending + 1]);
		first.event->slot = 0;
		now_ps = first.when;
		first.event->fire(first.event);
	}
}

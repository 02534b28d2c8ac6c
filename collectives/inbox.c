// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "inbox.h"
#include "outbox.h"
#include "verdict.h"

/* A peer that follows the protocol never has so many messages waiting here. */
#define MOST_HELD	(2 * (MOST_AHEAD + LANES))
#define MOST_PREMATURE	65536

/* A place for a message. */
struct slot {
	TAILQ_ENTRY(slot) link;
	struct lane *lane;
	struct header like;
	char *to;
	size_t bytes;
};

/* A request that we have yet to answer. */
struct arrival {
	TAILQ_ENTRY(arrival) link;
	struct homa_group *group;
	uint64_t id;
	union homa_addr from;
	struct header header;
	size_t bytes;			/* after that */
	bool offered;

	struct lane *lane;		/* while it lands */
	struct header landed;

	char data[];			/* unless it is offered */
};

static void refuse(struct member *member, const struct arrival *arrival)
{
	homa_refuse(member->sock, &(struct homa_msg) { .id = arrival->id, .peer = arrival->from });
}

/* Tells the sender that its message has been used, or why not. */
static void answer(struct member *member, const struct arrival *arrival)
{
	const struct homa_group *group = arrival->group;
	struct reply reply = { .status = WIRE_NO_GROUP };

	if (group && !has_closed(group))
		reply = (struct reply) { has_failed(group) ? WIRE_FAILED : WIRE_OK, group->begun,
					 group->verdict };
	if (arrival->offered)
		refuse(member, arrival);
	else
		outbox_answer(member, arrival->id, &arrival->from, &reply);
}

static void finish(struct arrival *arrival)
{
	answer(arrival->group->member, arrival);
	free(arrival);
}

static void finish_all(struct arrivals *list)
{
	struct arrival *arrival;

	while ((arrival = TAILQ_FIRST(list))) {
		TAILQ_REMOVE(list, arrival, link);
		finish(arrival);
	}
}

/* Takes over @arrival, which is in no list. */
static void land(struct arrival *arrival, const struct slot *slot)
{
	struct iovec iov[] = { { &arrival->landed, sizeof(struct header) },
			       { slot->to, slot->bytes } };
	struct homa_msg offer = { .id = arrival->id, .peer = arrival->from };
	struct homa_group *group = arrival->group;
	int from = arrival->header.from;

	if (arrival->header.type == WIRE_DATA && arrival->header.proposal != group->proposal)
		group->proposal = 0;

	if (!verdict_compare_lengths(group, from, arrival->bytes, slot->bytes)) {
		finish(arrival);
		return;
	}
	if (!arrival->offered) {
		if (slot->bytes)
			memcpy(slot->to, arrival->data, slot->bytes);
		lane_done(slot->lane);
	} else if (homa_accept(group->member->sock, &offer, iov, 2, (uintptr_t)arrival)) {
		verdict_suspect(group, from, errno);
	} else {
		arrival->lane = slot->lane;
		TAILQ_INSERT_TAIL(&group->landing, arrival, link);
		return;
	}
	finish(arrival);
}

static void landed(struct arrival *arrival, int error)
{
	TAILQ_REMOVE(&arrival->group->landing, arrival, link);
	if (error) {
		verdict_suspect(arrival->group, arrival->header.from, error);
		free(arrival);
		return;
	}
	if (arrival->lane)
		lane_done(arrival->lane);
	arrival->offered = false;
	finish(arrival);
}

static bool fits(const struct arrival *arrival, const struct slot *slot)
{
	const struct header *a = &arrival->header, *b = &slot->like;

	return a->type == b->type && a->number == b->number && a->slice == b->slice &&
	       a->tag == b->tag;
}

void inbox_expect(struct homa_group *group, int from, struct header like, void *to, size_t bytes,
		  struct lane *lane)
{
	struct slot slot = { .lane = lane, .like = like, .to = to, .bytes = bytes }, *kept;
	struct peer *peer = &group->peers[from];
	struct arrival *arrival = TAILQ_FIRST(&peer->early);

	lane->pending++;
	while (arrival && !fits(arrival, &slot))
		arrival = TAILQ_NEXT(arrival, link);
	if (arrival) {
		TAILQ_REMOVE(&peer->early, arrival, link);
		peer->held--;
		land(arrival, &slot);
		return;
	}
	kept = malloc(sizeof(*kept));
	if (!kept) {
		verdict_local(group, ENOMEM);
		return;
	}
	*kept = slot;
	TAILQ_INSERT_TAIL(&peer->slots, kept, link);
}

/* A peer cannot end a collective before we have begun it. */
static bool may_be_early(const struct homa_group *group, const struct header *header)
{
	return header->type == WIRE_DATA && group->peers[header->from].held < MOST_HELD &&
	       (header->number == group->begun + 1 ||
		(header->number == group->begun && group->running));
}

/* Takes over @arrival, which is in no list. */
static void sort(struct arrival *arrival)
{
	const struct header *header = &arrival->header;
	struct homa_group *group = arrival->group;
	struct peer *peer;
	struct slot *slot;

	if (header->from >= group->size)
		verdict_blame(group, header->from, CAUSE_FOREIGN);
	else if (header->type == WIRE_DATA)
		verdict_compare(group, header);
	if (has_failed(group)) {
		finish(arrival);
		return;
	}
	peer = &group->peers[header->from];
	slot = TAILQ_FIRST(&peer->slots);
	while (slot && !fits(arrival, slot))
		slot = TAILQ_NEXT(slot, link);
	if (slot) {
		TAILQ_REMOVE(&peer->slots, slot, link);
		land(arrival, slot);
		free(slot);
	} else if (may_be_early(group, header)) {
		TAILQ_INSERT_TAIL(&peer->early, arrival, link);
		peer->held++;
	} else {
		verdict_blame(group, header->from, CAUSE_FOREIGN);
		finish(arrival);
	}
}

void inbox_joined(struct homa_group *group)
{
	struct arrival *arrival;

	while ((arrival = TAILQ_FIRST(&group->premature))) {
		TAILQ_REMOVE(&group->premature, arrival, link);
		sort(arrival);
	}
}

/* All of a peer's early messages are of one call. */
void inbox_begun(struct homa_group *group)
{
	for (struct peer *peer = group->peers; peer < group->peers + group->size; peer++)
		if (!TAILQ_EMPTY(&peer->early))
			verdict_compare(group, &TAILQ_FIRST(&peer->early)->header);
}

static void *allocate(struct homa_group *group, size_t bytes)
{
	void *memory = NULL;

	if (group->size || group->premature_count++ < MOST_PREMATURE)
		memory = malloc(bytes);
	if (!memory)
		verdict_local(group, ENOMEM);
	return memory;
}

static void take_note(const struct arrival *arrival, const struct homa_msg *msg)
{
	struct homa_group *group = arrival->group;
	struct note *note;

	if (arrival->bytes != wire_announced_bytes(arrival->header.signature.bytes)) {
		verdict_blame(group, arrival->header.from, CAUSE_FOREIGN);
		return;
	}
	note = allocate(group, sizeof(*note) + arrival->bytes);
	if (!note)
		return;
	note->header = arrival->header;
	homa_copy(msg, sizeof(struct header), note->data, arrival->bytes);
	TAILQ_INSERT_TAIL(&group->notes, note, link);
}

/* Returns false if the group has failed, and @arrival is still to be answered. */
static bool keep(const struct arrival *arrival, const struct homa_msg *msg)
{
	size_t copied = arrival->offered ? 0 : arrival->bytes;
	struct homa_group *group = arrival->group;
	struct arrival *kept = allocate(group, sizeof(*kept) + copied);

	if (!kept)
		return false;
	*kept = *arrival;
	homa_copy(msg, sizeof(struct header), kept->data, copied);
	if (group->size)
		sort(kept);
	else
		TAILQ_INSERT_TAIL(&group->premature, kept, link);
	return true;
}

static struct homa_group *find_group(struct member *member, uint64_t key)
{
	struct homa_group *group = LIST_FIRST(&member->groups);

	while (group && group->key != key)
		group = LIST_NEXT(group, link);
	return group;
}

static void handle_request(struct member *member, const struct homa_msg *msg)
{
	struct arrival arrival = {
		.id = msg->id,
		.from = msg->peer,
		.bytes = homa_length(msg) - sizeof(struct header),
		.offered = msg->kind == HOMA_OFFER,
	};
	struct verdict verdict = {};

	if (homa_copy(msg, 0, &arrival.header, sizeof(struct header)) == sizeof(struct header))
		arrival.group = find_group(member, arrival.header.key);
	if (arrival.group && !has_failed(arrival.group)) {
		if (arrival.header.type == WIRE_PROBE) {
			verdict_compare(arrival.group, &arrival.header);
		} else if (arrival.header.type == WIRE_VERDICT) {
			homa_copy(msg, sizeof(struct header), &verdict, sizeof(verdict));
			verdict_adopt(arrival.group, &verdict);
		} else if (arrival.header.type == WIRE_ANNOUNCE ||
			   arrival.header.type == WIRE_CLEAR) {
			take_note(&arrival, msg);
		} else if (keep(&arrival, msg)) {
			return;
		}
	}
	answer(member, &arrival);
}

/* An offer that fails before it has a place is found out when it gets one. */
void inbox_handle(struct member *member, const struct homa_msg *msg)
{
	if (msg->cookie)
		landed((struct arrival *)(uintptr_t)msg->cookie, msg->error);
	else if (!msg->error)
		handle_request(member, msg);
}

static void free_slots(struct slots *list)
{
	struct slot *slot;

	while ((slot = TAILQ_FIRST(list))) {
		TAILQ_REMOVE(list, slot, link);
		free(slot);
	}
}

void inbox_cancel(struct homa_group *group)
{
	struct arrival *arrival;

	for (struct peer *peer = group->peers; peer < group->peers + group->size; peer++) {
		free_slots(&peer->slots);
		finish_all(&peer->early);
	}
	finish_all(&group->premature);
	TAILQ_FOREACH(arrival, &group->landing, link) {
		arrival->lane = NULL;
		refuse(group->member, arrival);
	}
}

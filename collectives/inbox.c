// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "inbox.h"
#include "outbox.h"
#include "verdict.h"

/* A peer that follows the protocol never has so many messages waiting here. */
#define MOST_HELD	(2 * MOST_SENDS)
#define MOST_PREMATURE	65536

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

	group->peers[from].held--;
	if (arrival->header.type == WIRE_PAIR)
		slot->lane->work->peer = from;
	else if (arrival->header.proposal != group->proposal)
		group->proposal = 0;

	if (arrival->bytes != slot->bytes) {
		verdict_reach(group, (struct verdict) {
			.cause = CAUSE_LENGTH, .rank = from,
			.theirs.bytes = arrival->bytes, .ours.bytes = slot->bytes,
		});
	} else if (!arrival->offered) {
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
	const struct header *header = &arrival->header;

	if (header->tag != slot->tag)
		return false;
	if (header->type == WIRE_PAIR)
		return slot->peer == header->from || slot->peer == HOMA_ANY_RANK;
	return header->number == arrival->group->begun && header->slice == slot->lane->slice;
}

/* Lands @arrival in the first of @slots that it fits, or else adds it to @waiting. */
static void place(struct arrival *arrival, struct slots *slots, struct arrivals *waiting)
{
	struct slot *slot = TAILQ_FIRST(slots);

	while (slot && !fits(arrival, slot))
		slot = TAILQ_NEXT(slot, link);
	if (!slot) {
		TAILQ_INSERT_TAIL(waiting, arrival, link);
		return;
	}
	TAILQ_REMOVE(slots, slot, link);
	land(arrival, slot);
	free(slot);
}

void inbox_expect(struct homa_group *group, int peer, uint32_t tag, void *to, size_t bytes,
		  struct lane *lane)
{
	struct slot slot = { .lane = lane, .peer = peer, .tag = tag, .to = to, .bytes = bytes };
	bool pair = lane->work->call.signature.kind == CALL_RECEIVE;
	struct arrivals *waiting = pair ? &group->unclaimed : &group->peers[peer].early;
	struct slots *slots = pair ? &group->receives : &group->peers[peer].slots;
	struct arrival *arrival = TAILQ_FIRST(waiting);
	struct slot *kept;

	lane->pending++;
	while (arrival && !fits(arrival, &slot))
		arrival = TAILQ_NEXT(arrival, link);
	if (arrival) {
		TAILQ_REMOVE(waiting, arrival, link);
		land(arrival, &slot);
		return;
	}
	kept = malloc(sizeof(*kept));
	if (!kept) {
		verdict_local(group, ENOMEM);
		return;
	}
	*kept = slot;
	TAILQ_INSERT_TAIL(slots, kept, link);
}

/* Short messages overtake long ones, but sends must be matched in their order. */
static void place_in_order(struct arrival *arrival, struct peer *peer)
{
	struct arrival *before = TAILQ_LAST(&peer->overtakers, arrivals);
	struct homa_group *group = arrival->group;

	while (before && before->header.number > arrival->header.number)
		before = TAILQ_PREV(before, arrivals, link);
	if (before)
		TAILQ_INSERT_AFTER(&peer->overtakers, before, arrival, link);
	else
		TAILQ_INSERT_HEAD(&peer->overtakers, arrival, link);

	while ((arrival = TAILQ_FIRST(&peer->overtakers)) &&
	       arrival->header.number == peer->last_arrived + 1) {
		TAILQ_REMOVE(&peer->overtakers, arrival, link);
		peer->last_arrived++;
		place(arrival, &group->receives, &group->unclaimed);
	}
}

/* A peer cannot end a collective before we have begun it. */
static bool is_possible(const struct homa_group *group, const struct header *header)
{
	if (header->from >= group->size || group->peers[header->from].held == MOST_HELD)
		return false;
	if (header->type == WIRE_PAIR)
		return header->number > group->peers[header->from].last_arrived;
	return header->type == WIRE_DATA && (header->number == group->begun + 1 ||
					     (header->number == group->begun && group->running));
}

/* Takes over @arrival, which is in no list. */
static void sort(struct arrival *arrival)
{
	const struct header *header = &arrival->header;
	struct homa_group *group = arrival->group;
	struct peer *peer;

	if (!is_possible(group, header))
		verdict_blame(group, header->from, CAUSE_FOREIGN);
	else if (header->type == WIRE_DATA)
		verdict_compare(group, header);
	if (has_failed(group)) {
		finish(arrival);
		return;
	}
	peer = &group->peers[header->from];
	peer->held++;
	if (header->type == WIRE_PAIR)
		place_in_order(arrival, peer);
	else
		place(arrival, &peer->slots, &peer->early);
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

/* Returns false if the group has failed, and @arrival is still to be answered. */
static bool keep(const struct arrival *arrival, const struct homa_msg *msg)
{
	size_t copied = arrival->offered ? 0 : arrival->bytes;
	struct homa_group *group = arrival->group;
	struct arrival *kept = NULL;

	if (group->size || group->premature_count++ < MOST_PREMATURE)
		kept = malloc(sizeof(*kept) + copied);
	if (!kept) {
		verdict_local(group, ENOMEM);
		return false;
	}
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
		finish_all(&peer->overtakers);
	}
	free_slots(&group->receives);
	finish_all(&group->unclaimed);
	finish_all(&group->premature);
	TAILQ_FOREACH(arrival, &group->landing, link) {
		arrival->lane = NULL;
		refuse(group->member, arrival);
	}
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A send may wait long for its receive. Messages that waited in the kernel would fill the socket
 * and block every collective. So a send is *announced*, and its receiver *clears* it once it has
 * a place. Only then does the payload go, unless it was short enough for the announcement.
 */
#include <stdlib.h>
#include <string.h>

#include "inbox.h"
#include "outbox.h"
#include "pair.h"
#include "verdict.h"

static void announce(struct homa_group *group, struct homa_work *send)
{
	struct peer *peer = &group->peers[send->peer];
	size_t bytes = send->call.signature.bytes;
	struct header header = {
		.type = WIRE_ANNOUNCE, .tag = send->tag, .number = ++peer->last_send,
		.signature.bytes = bytes,
	};

	send->number = header.number;
	send->lane.pending++;
	TAILQ_INSERT_TAIL(&peer->announced, send, unmatched);
	outbox_send(group, send->peer, header, send->call.in, wire_announced_bytes(bytes),
		    &send->lane);
}

static void handle_clearance(struct homa_group *group, const struct header *header)
{
	struct peer *peer = &group->peers[header->from];
	struct homa_work *send = TAILQ_FIRST(&peer->announced);
	struct header payload = { .type = WIRE_PAYLOAD, .number = header->number };

	while (send && send->number != header->number)
		send = TAILQ_NEXT(send, unmatched);
	if (!send) {
		verdict_blame(group, header->from, CAUSE_FOREIGN);
		return;
	}
	TAILQ_REMOVE(&peer->announced, send, unmatched);
	if (send->call.signature.bytes > WIRE_LONGEST_ANNOUNCED)
		outbox_send(group, send->peer, payload, send->call.in, send->call.signature.bytes,
			    &send->lane);
	lane_done(&send->lane);
}

/* Takes over @note. Neither it nor @receive is in a list. */
static void clear(struct homa_group *group, struct homa_work *receive, struct note *note)
{
	struct header clearance = { .type = WIRE_CLEAR, .number = note->header.number };
	struct header payload = { .type = WIRE_PAYLOAD, .number = note->header.number };
	size_t bytes = receive->call.signature.bytes;

	receive->peer = note->header.from;
	group->peers[receive->peer].notes--;
	if (verdict_compare_lengths(group, receive->peer, note->header.signature.bytes, bytes)) {
		if (bytes > WIRE_LONGEST_ANNOUNCED)
			inbox_expect(group, receive->peer, payload, receive->call.out, bytes,
				     &receive->lane);
		else if (bytes)
			memcpy(receive->call.out, note->data, bytes);
		outbox_send(group, receive->peer, clearance, NULL, 0,
			    group->confirms ? &receive->lane : NULL);
		lane_done(&receive->lane);
	}
	free(note);
}

static struct note *claim(struct peer *peer, uint32_t tag)
{
	struct note *note = TAILQ_FIRST(&peer->unclaimed);

	while (note && note->header.tag != tag)
		note = TAILQ_NEXT(note, link);
	if (note)
		TAILQ_REMOVE(&peer->unclaimed, note, link);
	return note;
}

/* Taking the peers in turn starves none. */
static struct note *claim_any(struct homa_group *group, uint32_t tag)
{
	struct note *note = NULL;

	for (int i = 0; i < group->size && !note; i++) {
		group->last_claimed = (group->last_claimed + 1) % group->size;
		note = claim(&group->peers[group->last_claimed], tag);
	}
	return note;
}

static struct works *receives_from(struct homa_group *group, int rank)
{
	return rank == HOMA_ANY_RANK ? &group->open_receives : &group->peers[rank].receives;
}

static void post(struct homa_group *group, struct homa_work *receive)
{
	struct note *note;

	receive->number = ++group->last_receive;
	receive->lane.pending++;
	if (receive->peer == HOMA_ANY_RANK)
		note = claim_any(group, receive->tag);
	else
		note = claim(&group->peers[receive->peer], receive->tag);
	if (note)
		clear(group, receive, note);
	else
		TAILQ_INSERT_TAIL(receives_from(group, receive->peer), receive, unmatched);
}

void pair_begin(struct homa_work *work)
{
	work->began_ms = now_ms();
	work->lane.work = work;
	if (work->call.signature.kind == CALL_SEND)
		announce(work->group, work);
	else
		post(work->group, work);
}

static struct homa_work *find_receive(struct works *receives, uint32_t tag)
{
	struct homa_work *receive = TAILQ_FIRST(receives);

	while (receive && receive->tag != tag)
		receive = TAILQ_NEXT(receive, unmatched);
	return receive;
}

static void match(struct homa_group *group, struct peer *peer, struct note *note)
{
	struct homa_work *receive = find_receive(&peer->receives, note->header.tag);
	struct homa_work *open = find_receive(&group->open_receives, note->header.tag);

	if (open && (!receive || open->number < receive->number))
		receive = open;
	if (!receive) {
		TAILQ_INSERT_TAIL(&peer->unclaimed, note, link);
		return;
	}
	TAILQ_REMOVE(receives_from(group, receive->peer), receive, unmatched);
	clear(group, receive, note);
}

/* Messages overtake each other, but sends must be matched in their order. */
static void handle_announcement(struct homa_group *group, struct note *note)
{
	struct peer *peer = &group->peers[note->header.from];
	struct note *before = TAILQ_LAST(&peer->overtakers, notes);

	while (before && before->header.number > note->header.number)
		before = TAILQ_PREV(before, notes, link);
	if (before)
		TAILQ_INSERT_AFTER(&peer->overtakers, before, note, link);
	else
		TAILQ_INSERT_HEAD(&peer->overtakers, note, link);
	if (++peer->notes > MOST_SENDS || note->header.number <= peer->last_arrived)
		verdict_blame(group, note->header.from, CAUSE_FOREIGN);

	while ((note = TAILQ_FIRST(&peer->overtakers)) &&
	       note->header.number == peer->last_arrived + 1) {
		TAILQ_REMOVE(&peer->overtakers, note, link);
		peer->last_arrived++;
		match(group, peer, note);
	}
}

void pair_handle(struct homa_group *group, struct note *note)
{
	if (note->header.from >= group->size) {
		verdict_blame(group, note->header.from, CAUSE_FOREIGN);
	} else if (note->header.type == WIRE_CLEAR) {
		handle_clearance(group, &note->header);
	} else {
		handle_announcement(group, note);
		return;
	}
	free(note);
}

static void free_notes(struct notes *list)
{
	struct note *note;

	while ((note = TAILQ_FIRST(list))) {
		TAILQ_REMOVE(list, note, link);
		free(note);
	}
}

/* The lists of works are never looked at again. */
void pair_cancel(struct homa_group *group)
{
	free_notes(&group->notes);
	for (struct peer *peer = group->peers; peer < group->peers + group->size; peer++) {
		free_notes(&peer->overtakers);
		free_notes(&peer->unclaimed);
	}
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "outbox.h"
#include "verdict.h"

/* Up to this, a copy costs less than pinning pages and waiting for the reply. */
#define LONGEST_COPY	(64 << 10)

/* About what the kernel charges for an RPC beyond its bytes */
#define RPC_COST	4096

/* A failure is reported once the peers have heard of it, or after this. */
#define VERDICT_NS	1000000000
#define CULPRIT_NS	100000000	/* for the rank at fault, which may never answer */

/* A link may flap for as long as the kernel, by default, lets a peer be silent. */
#define UNROUTABLE_MS	8000

struct answer {
	TAILQ_ENTRY(answer) link;
	uint64_t id;
	union homa_addr to;
	struct reply reply;
};

static void move(struct letter *letter, struct letters *queue)
{
	if (letter->queue)
		TAILQ_REMOVE(letter->queue, letter, in_queue);
	if (queue)
		TAILQ_INSERT_TAIL(queue, letter, in_queue);
	letter->queue = queue;
}

void outbox_send(struct homa_group *group, int peer, struct header header, const void *data,
		 size_t bytes, struct lane *lane)
{
	struct letter *letter = malloc(sizeof(*letter));
	struct member *member = group->member;

	if (lane)
		lane->pending++;
	if (!letter) {
		verdict_local(group, ENOMEM);
		return;
	}
	header.key = group->peers[peer].key;
	header.from = group->rank;
	*letter = (struct letter) {
		.group = group, .lane = lane, .peer = peer, .header = header,
		.iov = { { &letter->header, sizeof(header) }, { (void *)data, bytes } },
	};
	if (bytes <= LONGEST_COPY && bytes + RPC_COST <= member->copy_room)
		letter->cost = bytes + RPC_COST;
	member->copy_room -= letter->cost;
	group->peers[peer].unanswered += header.type == WIRE_DATA;
	TAILQ_INSERT_TAIL(&group->letters, letter, link);
	move(letter, &member->outbox);
}

static void probe_ended(struct letter *letter, const struct reply *reply, int error)
{
	struct peer *peer = &letter->group->peers[letter->peer];

	/* A peer that has done its part is free to leave, so watch.c judges an error. */
	peer->probing = false;
	peer->asked_ms = peer->probed_ms;
	peer->probe_error = error;
	if (!error)
		peer->begun = reply->begun;
}

static void end_letter(struct letter *letter, const struct reply *reply, int error)
{
	struct homa_group *group = letter->group;

	if (letter->header.type == WIRE_PROBE)
		probe_ended(letter, reply, error);
	else if (error)
		verdict_suspect(group, letter->peer, error);
	else if (letter->lane)
		lane_done(letter->lane);
	group->peers[letter->peer].unanswered -= letter->header.type == WIRE_DATA;
	group->member->copy_room += letter->cost;
	move(letter, NULL);
	TAILQ_REMOVE(&group->letters, letter, link);
	free(letter);
}

void outbox_handle(const struct homa_msg *msg)
{
	struct letter *letter = (struct letter *)(uintptr_t)msg->cookie;
	struct reply reply = {};

	/* No reply of ours is so long. The outcome is still to come. */
	if (msg->kind == HOMA_OFFER && !msg->error) {
		homa_abort(letter->group->member->sock, msg->id, EPROTO);
		return;
	}
	homa_copy(msg, 0, &reply, sizeof(reply));
	letter->group->peers[letter->peer].reached |= !msg->error;
	if (reply.verdict.rank == WIRE_UNJOINED)
		reply.verdict.rank = letter->peer;
	if (reply.status == WIRE_FAILED)
		verdict_adopt(letter->group, &reply.verdict);
	end_letter(letter, &reply, msg->error ?: reply.status == WIRE_OK ? 0 : ENOTCONN);
}

static void note_sent(struct letter *letter, uint64_t id)
{
	struct homa_group *group = letter->group;

	move(letter, NULL);
	letter->id = id;
	if (letter->header.type == WIRE_DATA && letter->cost && !group->confirms &&
	    group->peers[letter->peer].unanswered <= MOST_AHEAD) {
		lane_done(letter->lane);
		letter->lane = NULL;
	}
}

static bool is_shortage(int error)
{
	return error == EAGAIN || error == ENOMEM || error == ENOBUFS;
}

static uint64_t time_limit(const struct letter *letter)
{
	const struct verdict *verdict = &letter->group->verdict;

	if (letter->header.type != WIRE_VERDICT)
		return 0;
	return letter->peer == verdict->rank && is_out_of_touch(verdict) ? CULPRIT_NS : VERDICT_NS;
}

/* Returns whether @letter should wait and be tried again. A blackhole route gives EINVAL. */
static bool is_passing(struct letter *letter, int error)
{
	if (is_shortage(error))
		return true;
	if (error != ENETUNREACH && error != EHOSTUNREACH && error != EINVAL)
		return false;
	letter->unroutable_ms = letter->unroutable_ms ?: now_ms();
	return now_ms() < letter->unroutable_ms + UNROUTABLE_MS;
}

/* A verdict does not wait, since the failed calls wait for it. */
static void note_refused(struct member *member, struct letter *letter, int error)
{
	if (is_shortage(error) && letter->cost) {
		member->copy_room += letter->cost;
		letter->cost = 0;
	} else if (letter->header.type != WIRE_VERDICT && is_passing(letter, error)) {
		move(letter, &member->refused);
	} else {
		end_letter(letter, NULL, error == EINVAL ? ENETUNREACH : error);
	}
}

static void flush_letters(struct member *member)
{
	struct letter *letter = TAILQ_FIRST(&member->outbox);
	struct homa_out out[BATCH];
	int count = 0, error;

	for (; letter && count < BATCH; letter = TAILQ_NEXT(letter, in_queue))
		out[count++] = (struct homa_out) {
			.to = &letter->group->peers[letter->peer].address.sa,
			.iov = letter->iov,
			.iovcnt = letter->iov[1].iov_len ? 2 : 1,
			.flags = letter->cost ? 0 : MSG_ZEROCOPY,
			.cookie = (uintptr_t)letter,
			.timeout_ns = time_limit(letter),
		};
	error = homa_exchange(member->sock, out, &count, NULL, 0, MSG_DONTWAIT) < 0 ? errno : 0;
	for (int i = 0; i < count; i++)
		note_sent(TAILQ_FIRST(&member->outbox), out[i].id);
	if (error && !TAILQ_EMPTY(&member->outbox))
		note_refused(member, TAILQ_FIRST(&member->outbox), error);
}

void outbox_retry(struct member *member)
{
	while (!TAILQ_EMPTY(&member->refused))
		move(TAILQ_FIRST(&member->refused), &member->outbox);
}

void outbox_answer(struct member *member, uint64_t id, const union homa_addr *to,
		   const struct reply *reply)
{
	struct answer *answer = malloc(sizeof(*answer));

	if (!answer) {
		homa_refuse(member->sock, &(struct homa_msg) { .id = id, .peer = *to });
		return;
	}
	*answer = (struct answer) { .id = id, .to = *to, .reply = *reply };
	TAILQ_INSERT_TAIL(&member->answers, answer, link);
}

static void drop_answer(struct member *member)
{
	struct answer *answer = TAILQ_FIRST(&member->answers);

	TAILQ_REMOVE(&member->answers, answer, link);
	free(answer);
}

static bool flush_answers(struct member *member)
{
	struct answer *answer = TAILQ_FIRST(&member->answers);
	struct homa_msg requests[BATCH];
	struct homa_out out[BATCH];
	struct iovec iov[BATCH];
	int count = 0, error;

	for (; answer && count < BATCH; answer = TAILQ_NEXT(answer, link), count++) {
		struct reply *reply = &answer->reply;

		requests[count].id = answer->id;
		requests[count].peer = answer->to;
		iov[count].iov_base = reply;
		iov[count].iov_len = reply->verdict.cause ? sizeof(*reply) :
							    offsetof(struct reply, verdict);
		out[count] = (struct homa_out) { .request = &requests[count], .iov = &iov[count],
						 .iovcnt = 1 };
	}
	error = homa_exchange(member->sock, out, &count, NULL, 0, MSG_DONTWAIT) < 0 ? errno : 0;

	/* Any other error means that nobody waits for that answer. */
	for (count += error && !is_shortage(error); count; count--)
		drop_answer(member);
	return !is_shortage(error);
}

void outbox_flush(struct member *member)
{
	while (!TAILQ_EMPTY(&member->outbox))
		flush_letters(member);
	while (!TAILQ_EMPTY(&member->answers) && flush_answers(member))
		;
}

void outbox_cancel(struct homa_group *group, enum wire_type type)
{
	struct letter *letter, *next;

	for (letter = TAILQ_FIRST(&group->letters); letter; letter = next) {
		next = TAILQ_NEXT(letter, link);
		if (type && letter->header.type != type)
			continue;
		letter->lane = NULL;
		if (letter->id)
			homa_abort(group->member->sock, letter->id, ECANCELED);
		else
			end_letter(letter, NULL, ECANCELED);
	}
}

/* The groups have gone, and their letters with them. */
void outbox_free(struct member *member)
{
	while (!TAILQ_EMPTY(&member->answers))
		drop_answer(member);
}

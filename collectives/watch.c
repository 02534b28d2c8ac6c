// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A rank that only waits has no RPC that could fail, so it probes those whom it waits for. That
 * also finds calls that differ so much that they send each other nothing.
 *
 * The peer that we wait for may be waiting in turn. So just before a collective times out, a roll
 * call finds the rank that is really missing.
 */
#include <sys/param.h>

#include "outbox.h"
#include "verdict.h"
#include "watch.h"

#define PROBE_MS	100
#define ROLL_CALL_MS	1000

/* In each tick. Otherwise a large job that waits would flood itself with probes. */
#define MOST_WATCHED	16

/* Long enough for other peers' news of a failure to come, and for the suspect's own answer. */
#define SUSPICION_MS	100
#define DEFENCE_MS	1000

static void probe(struct homa_group *group, int rank, int64_t now)
{
	struct header header = { .type = WIRE_PROBE };
	struct peer *peer = &group->peers[rank];

	if (peer->probing || now < peer->probed_ms + PROBE_MS)
		return;
	if (group->running) {
		header.number = group->begun;
		header.signature = group->schedule.call->signature;
	}
	peer->probing = true;
	peer->probed_ms = now;
	outbox_send(group, rank, header, NULL, 0, NULL);
}

static void await(struct homa_group *group, int rank, int64_t now)
{
	if (group->peers[rank].probe_error)
		verdict_suspect(group, rank, group->peers[rank].probe_error);
	else
		probe(group, rank, now);
}

/* A rank is silent if it has left a probe unanswered for half of the roll call. */
static struct verdict find_culprit(const struct homa_group *group, int64_t roll_call, int64_t now)
{
	struct verdict verdict = {
		.cause = CAUSE_SLOW,
		.rank = group->rank,
		.number = group->begun,
		.ours = group->schedule.call->signature,
	};

	for (int rank = 0; rank < group->size; rank++) {
		const struct peer *peer = &group->peers[rank];
		enum cause cause = CAUSE_SLOW;

		/* One that has left without doing its part is found by those who wait for it. */
		if (rank == group->rank || peer->probe_error)
			continue;
		if (peer->probing && peer->probed_ms < (roll_call + now) / 2)
			cause = CAUSE_SILENT;
		else if (peer->asked_ms >= roll_call && peer->begun < group->begun)
			cause = CAUSE_ABSENT;
		else if (TAILQ_EMPTY(&peer->slots) && !peer->unanswered)
			continue;
		if (cause < verdict.cause || verdict.rank == group->rank) {
			verdict.cause = cause;
			verdict.rank = rank;
		}
	}
	return verdict;
}

static void watch_collective(struct homa_group *group, const struct homa_work *work, int64_t now)
{
	int64_t deadline = deadline_after(work->began_ms, work->timeout_ms);
	int64_t notice = work->timeout_ms < 0 ? 0 : MIN(work->timeout_ms / 2, ROLL_CALL_MS);
	int64_t roll_call = deadline - notice;

	if (now > deadline) {
		verdict_reach(group, find_culprit(group, roll_call, now));
		return;
	}
	for (int rank = 0; rank < group->size && now >= roll_call; rank++) {
		struct peer *peer = &group->peers[rank];

		if (rank != group->rank &&
		    (peer->probed_ms < roll_call || peer->begun < group->begun))
			probe(group, rank, now);
	}
}

/* A rank may leave when it has nothing more to send, so this fails only when all have. */
static void await_anyone(struct homa_group *group, int64_t now)
{
	int last = -1;

	for (int rank = 0; rank < group->size; rank++) {
		if (rank == group->rank)
			continue;
		last = rank;
		if (!group->peers[rank].probe_error)
			break;
	}
	if (last >= 0)
		await(group, last, now);
}

static void watch_pairs(struct homa_group *group, int64_t now)
{
	struct homa_work *work;

	TAILQ_FOREACH(work, &group->pairs, link)
		if (now > deadline_after(work->began_ms, work->timeout_ms))
			verdict_blame(group, work->peer < 0 ? group->rank : work->peer, CAUSE_SLOW);
	work = TAILQ_FIRST(&group->open_receives);
	if (work && now >= work->began_ms + PROBE_MS)
		await_anyone(group, now);
}

static bool is_awaited(const struct peer *peer)
{
	return !TAILQ_EMPTY(&peer->slots) || !TAILQ_EMPTY(&peer->receives) ||
	       !TAILQ_EMPTY(&peer->announced);
}

static bool has_waited(const struct works *works, int64_t now)
{
	return !TAILQ_EMPTY(works) && now >= TAILQ_FIRST(works)->began_ms + PROBE_MS;
}

static void watch_peers(struct homa_group *group, int64_t now)
{
	for (int i = 0, watched = 0; i < group->size && watched < MOST_WATCHED; i++) {
		group->last_watched = (group->last_watched + 1) % group->size;
		if (is_awaited(&group->peers[group->last_watched])) {
			await(group, group->last_watched, now);
			watched++;
		}
	}
}

/* The suspect may have refused our message because the group has failed, and then it says why. */
static void try_suspect(struct homa_group *group, int64_t now)
{
	const struct peer *peer = &group->peers[group->suspicion.rank];
	bool heard = peer->asked_ms > group->suspected_ms;

	if (now < group->suspected_ms + (heard ? SUSPICION_MS : DEFENCE_MS)) {
		if (!heard)
			probe(group, group->suspicion.rank, now);
	} else if (group->overslept_ms) {
		verdict_blame(group, group->rank, CAUSE_STOPPED);
	} else {
		verdict_reach(group, group->suspicion);
	}
}

/* The peers cannot be blamed for that time. If all were stopped, as by a scheduler, all go on. */
void watch_slept(struct homa_group *group, int64_t ms, int64_t now)
{
	struct homa_work *work = TAILQ_FIRST(&group->collectives);

	if (group->timeout_ms >= 0 && ms > group->timeout_ms)
		group->overslept_ms = now;
	if (group->running)
		work->began_ms = MIN(work->began_ms + ms, now);
	TAILQ_FOREACH(work, &group->pairs, link)
		work->began_ms = MIN(work->began_ms + ms, now);
}

void watch_tick(struct homa_group *group, int64_t now)
{
	if (has_failed(group))
		return;
	if (group->suspicion.cause) {
		try_suspect(group, now);
		return;
	}
	if (group->running)
		watch_collective(group, TAILQ_FIRST(&group->collectives), now);
	watch_pairs(group, now);
	if (has_waited(&group->collectives, now) || has_waited(&group->pairs, now))
		watch_peers(group, now);
}

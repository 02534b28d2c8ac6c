// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A rank that only waits has no RPC that could fail, so it probes those whom it waits for. That
 * also finds calls that differ so much that they send each other nothing.
 *
 * The peer that we wait for may be waiting in turn. So just before a collective times out, a roll
 * call finds the rank that is really missing.
 */
#include <sys/param.h>

#include "inbox.h"
#include "outbox.h"
#include "verdict.h"
#include "watch.h"

#define PROBE_MS	100
#define ROLL_CALL_MS	1000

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

		if (rank == group->rank)
			continue;
		if (peer->probe_error || (peer->probing && peer->probed_ms < (roll_call + now) / 2))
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
	if (now < MIN(work->began_ms + PROBE_MS, roll_call))
		return;
	for (int rank = 0; rank < group->size; rank++) {
		struct peer *peer = &group->peers[rank];

		if (!TAILQ_EMPTY(&peer->slots))
			await(group, rank, now);
		else if (now >= roll_call && rank != group->rank &&
			 (peer->probed_ms < roll_call || peer->begun < group->begun))
			probe(group, rank, now);
	}
}

static void watch_pairs(struct homa_group *group, int64_t now)
{
	struct homa_work *work;
	struct slot *slot;

	TAILQ_FOREACH(work, &group->pairs, link) {
		int rank = work->peer == HOMA_ANY_RANK ? group->rank : work->peer;

		if (now > deadline_after(work->began_ms, work->timeout_ms))
			verdict_blame(group, rank, CAUSE_SLOW);
	}
	TAILQ_FOREACH(slot, &group->receives, link)
		if (slot->peer != HOMA_ANY_RANK && now >= slot->lane->work->began_ms + PROBE_MS)
			await(group, slot->peer, now);
}

/* The suspect may have refused our message because the group has failed, and then it says why. */
static void try_suspect(struct homa_group *group, int64_t now)
{
	const struct peer *peer = &group->peers[group->suspicion.rank];
	bool heard = peer->asked_ms > group->suspected_ms;

	if (now >= group->suspected_ms + (heard ? SUSPICION_MS : DEFENCE_MS))
		verdict_reach(group, group->suspicion);
	else if (!heard)
		probe(group, group->suspicion.rank, now);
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
}

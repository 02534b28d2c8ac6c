/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Records why a group fails. The first verdict stands, and progress.c acts on it. */
#ifndef COLLECTIVES_VERDICT_H
#define COLLECTIVES_VERDICT_H

#include "state.h"

static inline bool has_failed(const struct homa_group *group)
{
	return group->verdict.cause;
}

/* Closing ends a group as a failure does, but is no news for a peer that needs nothing more. */
static inline bool has_closed(const struct homa_group *group)
{
	return group->verdict.cause == CAUSE_CLOSED;
}

static inline bool is_out_of_touch(const struct verdict *verdict)
{
	return verdict->cause >= CAUSE_GONE && verdict->cause <= CAUSE_SILENT;
}

/* We are the witness, so the peers will be told. */
void verdict_reach(struct homa_group *group, struct verdict verdict);
void verdict_blame(struct homa_group *group, int rank, enum cause cause);
void verdict_local(struct homa_group *group, int error);

/* A peer was. */
void verdict_adopt(struct homa_group *group, const struct verdict *verdict);

/* For the errno of a transfer with @peer. */
void verdict_suspect(struct homa_group *group, int peer, int error);

/* Returns false, and fails the group, if @header is of our collective and differs from it. */
bool verdict_compare(struct homa_group *group, const struct header *header);

/* Likewise if @peer has sent another length than we expect. */
bool verdict_compare_lengths(struct homa_group *group, int peer, uint64_t sent, uint64_t expected);

int verdict_errno(const struct homa_group *group);

#endif /* COLLECTIVES_VERDICT_H */

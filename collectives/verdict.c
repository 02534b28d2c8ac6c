// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "arithmetic.h"
#include "verdict.h"

#define CALL_TEXT	100

static const char *describe_call(char *text, const struct signature *call)
{
	static const char *const kinds[] = {
		"barrier", "all-reduce", "reduce-scatter", "reduce", "all-gather", "broadcast",
		"gather", "scatter", "all-to-all", "uneven all-to-all", "change of plan",
	};
	static const char *const types[] = {
		"int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64",
		"float16", "bfloat16", "float32", "float64",
	};
	static const char *const ops[] = {
		"sum", "product", "min", "max", "average", "and", "or", "xor",
	};
	int kind = call->kind, used;

	if (kind > CALL_SET_PLAN || !arithmetic_is_valid(call->type, call->op))
		return "an unknown call";
	used = sprintf(text, "%s", kinds[kind]);
	if (kind == CALL_SET_PLAN)
		used += sprintf(text + used, " to %016" PRIx64, call->bytes);
	if (kind >= CALL_ALL_REDUCE && kind <= CALL_REDUCE)
		used += sprintf(text + used, " (%s) of %" PRIu64 " %s", ops[call->op],
				call->bytes / arithmetic_size(call->type), types[call->type]);
	if (kind >= CALL_ALL_GATHER && kind <= CALL_ALL_TO_ALL)
		used += sprintf(text + used, " of %" PRIu64 " bytes", call->bytes);
	if (kind == CALL_REDUCE || (kind >= CALL_BROADCAST && kind <= CALL_SCATTER))
		sprintf(text + used, " with root %d", call->root);
	return text;
}

/* These come from a host that is up: the socket has closed, or has refused our message. */
static bool has_left(int error)
{
	return error == ENOTCONN || error == ECONNRESET || error == EMSGSIZE;
}

static const char *describe_error(int error)
{
	if (error == ETIMEDOUT)
		return "its host is down, or the network drops Homa; try 'homactl check HOST'";
	return homa_strerror(error);
}

static void describe(char *text, size_t size, const struct verdict *verdict)
{
	char theirs[CALL_TEXT], ours[CALL_TEXT];
	int used, witness = verdict->witness;

	if (verdict->rank == WIRE_UNJOINED)
		used = snprintf(text, size, "this rank ");
	else
		used = snprintf(text, size, "rank %d ", verdict->rank);
	text += used;
	size -= used;
	switch (verdict->cause) {
	case CAUSE_GONE:
		if (has_left(verdict->error))
			snprintf(text, size, "has died, or has left the group");
		else
			snprintf(text, size, "cannot be reached from rank %d: %s", witness,
				 describe_error(verdict->error));
		break;
	case CAUSE_UNREACHED:
		snprintf(text, size, "has died, or its host refuses rank %d, which it has never "
			 "answered: try 'homactl check HOST'", witness);
		break;
	case CAUSE_STOPPED:
		snprintf(text, size, "was stopped past the timeout, and others have left");
		break;
	case CAUSE_SILENT:
		snprintf(text, size, "does not answer, and rank %d timed out", witness);
		break;
	case CAUSE_ABSENT:
		snprintf(text, size,
			 "has not begun collective %" PRIu64 ", %s, and rank %d timed out",
			 verdict->number, describe_call(ours, &verdict->ours), witness);
		break;
	case CAUSE_SLOW:
		if (verdict->rank == witness)
			snprintf(text, size, "timed out");
		else
			snprintf(text, size, "kept rank %d waiting until it timed out", witness);
		break;
	case CAUSE_MISMATCH:
		snprintf(text, size, "and rank %d differ in collective %" PRIu64 ": %s against %s",
			 witness, verdict->number, describe_call(theirs, &verdict->theirs),
			 describe_call(ours, &verdict->ours));
		break;
	case CAUSE_LENGTH:
		snprintf(text, size, "sent %" PRIu64 " bytes where rank %d expected %" PRIu64,
			 verdict->theirs.bytes, witness, verdict->ours.bytes);
		break;
	case CAUSE_ABORTED:
		snprintf(text, size, "aborted the group");
		break;
	case CAUSE_LOCAL:
		snprintf(text, size, "has failed: %s", strerror(verdict->error));
		break;
	case CAUSE_FAMILY:
		snprintf(text, size, "and rank %d mix IPv4 and IPv6: set HOMA_IFACE", witness);
		break;
	case CAUSE_UNMET:
		if (!verdict->error || verdict->error == ETIME || has_left(verdict->error))
			snprintf(text, size, "did not come to the meeting in time");
		else
			snprintf(text, size, "cannot be reached for the meeting: %s",
				 describe_error(verdict->error));
		break;
	case CAUSE_CLAIM:
		snprintf(text, size, "came twice to the meeting, or with another number of ranks");
		break;
	default:
		snprintf(text, size, "speaks another protocol: use one release and byte order");
	}
}

void verdict_adopt(struct homa_group *group, const struct verdict *verdict)
{
	if (has_failed(group))
		return;
	group->verdict = *verdict;
	group->verdict.cause = verdict->cause ?: CAUSE_FOREIGN;
	describe(group->error, sizeof(group->error), &group->verdict);
}

void verdict_reach(struct homa_group *group, struct verdict verdict)
{
	verdict.witness = group->rank;
	group->verdict_is_news |= !has_failed(group);
	verdict_adopt(group, &verdict);
}

void verdict_blame(struct homa_group *group, int rank, enum cause cause)
{
	verdict_reach(group, (struct verdict) { .cause = cause, .rank = rank });
}

void verdict_local(struct homa_group *group, int error)
{
	verdict_reach(group, (struct verdict) { CAUSE_LOCAL, group->rank, .error = error });
}

/* The peer may only be leaving because of another's fault, of which we are about to hear. */
void verdict_suspect(struct homa_group *group, int peer, int error)
{
	if (error == EFAULT || error == ENOMEM) {
		verdict_local(group, error);
	} else if (!group->suspicion.cause) {
		group->suspicion = (struct verdict) { CAUSE_GONE, peer, .error = error };
		if (error == ENOTCONN && !group->peers[peer].reached)
			group->suspicion.cause = CAUSE_UNREACHED;
		group->suspected_ms = now_ms();
	}
}

bool verdict_compare(struct homa_group *group, const struct header *header)
{
	const struct signature *ours;

	if (!group->running || header->number != group->begun)
		return true;
	ours = &group->schedule.call->signature;
	if (!memcmp(&header->signature, ours, sizeof(*ours)))
		return true;
	verdict_reach(group, (struct verdict) {
		.cause = CAUSE_MISMATCH, .rank = header->from, .number = group->begun,
		.theirs = header->signature, .ours = *ours,
	});
	return false;
}

bool verdict_compare_lengths(struct homa_group *group, int peer, uint64_t sent, uint64_t expected)
{
	if (sent == expected)
		return true;
	verdict_reach(group, (struct verdict) {
		.cause = CAUSE_LENGTH, .rank = peer, .theirs.bytes = sent, .ours.bytes = expected,
	});
	return false;
}

int verdict_errno(const struct homa_group *group)
{
	switch (group->verdict.cause) {
	case CAUSE_NONE:
		return 0;
	case CAUSE_GONE:
	case CAUSE_UNREACHED:
		return ECONNRESET;
	case CAUSE_SILENT:
	case CAUSE_ABSENT:
	case CAUSE_SLOW:
	case CAUSE_STOPPED:
	case CAUSE_UNMET:
		return ETIMEDOUT;
	case CAUSE_ABORTED:
	case CAUSE_LOCAL:
		return ECANCELED;
	default:
		return EPROTO;
	}
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "assertions.h"
#include "naive.h"
#include "pattern.h"
#include "trial.h"

/* Inputs repeat after this prime, so that a long result can be checked at the speed of memcmp(). */
#define PERIOD		509
#define MOST_INEXACT	200000
#define UNWRITTEN	0xa5

struct cycle {
	size_t bytes;
	char data[PERIOD * sizeof(double)];
};

static int draw(__u64 *random, int limit)
{
	return random_next(random) % limit;
}

size_t draw_bytes(__u64 *random, size_t most)
{
	int choice = draw(random, 16);

	if (choice < 2)
		return choice ? most : 0;
	return random_next(random) % ((most >> draw(random, log2(most + 1) + 1)) + 1);
}

void draw_plan(__u64 *random, struct homa_plan *plan, int size)
{
	for (int i = 0; i < HOMA_PLAN_RULES; i++) {
		struct homa_rule *rule = &plan->rules[i];

		*rule = (struct homa_rule) { draw_bytes(random, 1 << 20) };
		rule->algorithm = draw(random, HOMA_TWO_LEVEL + 1);
		do
			rule->width = 1 + draw(random, size);
		while (size % rule->width);
	}
	for (int i = 0; i < size; i++) {
		int other = draw(random, i + 1);

		plan->order[i] = plan->order[other];
		plan->order[other] = i;
	}
}

static bool reduces(int kind)
{
	return kind >= CALL_ALL_REDUCE && kind <= CALL_REDUCE;
}

static bool has_root(int kind)
{
	return kind == CALL_REDUCE || (kind >= CALL_BROADCAST && kind <= CALL_SCATTER);
}

struct trial draw_trial(__u64 *random, int size, size_t most_bytes)
{
	struct trial trial = { .size = size, .seed = random_next(random) };
	struct signature *call = &trial.signature;
	bool whole;

	call->kind = draw(random, 3) ? draw(random, CALL_UNEVEN + 1) : CALL_ALL_REDUCE;
	whole = call->kind == CALL_ALL_REDUCE || call->kind == CALL_REDUCE ||
		call->kind == CALL_BROADCAST;
	if (call->kind != CALL_BARRIER)
		call->bytes = draw_bytes(random, most_bytes / (whole ? 1 : size));
	if (has_root(call->kind))
		call->root = draw(random, size);
	if (reduces(call->kind)) {
		call->type = draw(random, HOMA_FLOAT64 + 1);
		call->op = draw(random, 1 + (naive_is_real(call->type) ? HOMA_AVERAGE : HOMA_XOR));
		call->bytes -= call->bytes % naive_size(call->type);
		trial.inexact = naive_is_real(call->type) && call->op == HOMA_SUM &&
				call->bytes < MOST_INEXACT;
	}
	trial.in_place = call->kind < CALL_ALL_TO_ALL && draw(random, 2);
	return trial;
}

/* These reals give one result in any order: sums stay small, and few factors are not 1 or -1. */
static double draw_real(__u64 *random, const struct trial *trial, int rank)
{
	if (trial->inexact)
		return 1 + ldexp(random_next(random), -64);
	if (trial->signature.op == HOMA_PRODUCT)
		return ldexp(draw(random, 2) ? 1 : -1, rank < 12 ? draw(random, 3) - 1 : 0);
	return draw(random, 13) - 6;
}

static void input_of(struct cycle *cycle, const struct trial *trial, int rank)
{
	enum homa_type type = trial->signature.type;
	__u64 random = trial->seed + rank * 0x100000001;
	size_t unit = naive_size(type);

	cycle->bytes = PERIOD * unit;
	for (char *element = cycle->data; element < cycle->data + cycle->bytes; element += unit) {
		__u64 bits = random_next(&random);

		if (naive_is_real(type))
			naive_store(type, element, draw_real(&random, trial, rank));
		else
			memcpy(element, &bits, unit);
	}
}

static void reduction_of(struct cycle *total, const struct trial *trial)
{
	const struct signature *call = &trial->signature;
	size_t unit = naive_size(call->type);
	struct cycle term;

	input_of(total, trial, 0);
	for (int rank = 1; rank < trial->size; rank++) {
		input_of(&term, trial, rank);
		for (size_t at = 0; at < total->bytes; at += unit)
			naive_combine(call->type, call->op, total->data + at, term.data + at);
	}
	for (size_t at = 0; at < total->bytes && call->op == HOMA_AVERAGE; at += unit)
		naive_divide(call->type, total->data + at, trial->size);
}

/* Fills or checks @bytes at @data, which are those of @cycle from @offset on. */
static void follow(const struct part *part, const struct cycle *cycle, size_t offset, char *data,
		   size_t bytes, bool fill)
{
	const struct signature *call = &part->trial->signature;

	for (size_t done = 0, run; done < bytes; done += run) {
		size_t start = (offset + done) % cycle->bytes;

		run = MIN(bytes - done, cycle->bytes - start);
		if (fill)
			memcpy(data + done, cycle->data + start, run);
		else if (memcmp(data + done, cycle->data + start, run))
			FAIL("rank %d of %d errs near %zu: kind %d, type %d, op %d, %zu bytes",
			     part->rank, part->trial->size, done, call->kind, call->type, call->op,
			     (size_t)call->bytes);
	}
}

static void expect_input(const struct part *part, int rank, size_t offset, char *data, size_t bytes)
{
	struct cycle cycle;

	input_of(&cycle, part->trial, rank);
	follow(part, &cycle, offset, data, bytes, false);
}

static size_t block_bytes(const struct trial *trial, int from, int to)
{
	__u64 random = trial->seed + from * MOST_RANKS + to;

	if (trial->signature.kind != CALL_UNEVEN)
		return trial->signature.bytes;
	return draw_bytes(&random, trial->signature.bytes);
}

/* Where the block for @to starts in the input of @from. */
static size_t block_start(const struct trial *trial, int from, int to)
{
	size_t start = 0;

	while (to--)
		start += block_bytes(trial, from, to);
	return start;
}

static size_t in_bytes(const struct trial *trial, int rank)
{
	const struct signature *call = &trial->signature;

	if (call->kind == CALL_BROADCAST || (call->kind == CALL_SCATTER && rank != call->root))
		return 0;
	if (call->kind == CALL_REDUCE_SCATTER || call->kind >= CALL_SCATTER)
		return block_start(trial, rank, trial->size);
	return call->bytes;
}

static size_t out_bytes(const struct trial *trial, int rank)
{
	const struct signature *call = &trial->signature;
	size_t bytes = 0;

	if ((call->kind == CALL_REDUCE || call->kind == CALL_GATHER) && rank != call->root)
		return 0;
	if (call->kind != CALL_ALL_GATHER && call->kind != CALL_GATHER &&
	    call->kind < CALL_ALL_TO_ALL)
		return call->bytes;
	for (int from = 0; from < trial->size; from++)
		bytes += block_bytes(trial, from, rank);
	return bytes;
}

static char *allocate(size_t bytes)
{
	char *memory = bytes ? malloc(bytes) : NULL;

	CHECK(memory || !bytes);
	return memory ? memset(memory, UNWRITTEN, bytes) : NULL;
}

static bool shares_memory(const struct trial *trial, int rank)
{
	return trial->in_place && in_bytes(trial, rank) && out_bytes(trial, rank);
}

void part_prepare(struct part *part, const struct trial *trial, int rank)
{
	size_t in_size = in_bytes(trial, rank), out_size = out_bytes(trial, rank);
	size_t own = rank * trial->signature.bytes;
	struct cycle cycle;
	char *in, *out;

	*part = (struct part) { trial, rank, .call.signature = trial->signature };
	if (shares_memory(trial, rank)) {
		part->memory[0] = allocate(MAX(in_size, out_size));
		in = part->memory[0] + (in_size < out_size ? own : 0);
		out = part->memory[0] + (out_size < in_size ? own : 0);
	} else {
		part->memory[0] = allocate(in_size);
		part->memory[1] = allocate(out_size);
		in = part->memory[0];
		out = part->memory[1];
	}
	part->call.in = in;
	part->call.out = out;

	input_of(&cycle, trial, rank);
	follow(part, &cycle, 0, in, in_size, true);
	if (trial->signature.kind == CALL_BROADCAST && rank == trial->signature.root)
		follow(part, &cycle, 0, out, out_size, true);
	if (trial->signature.kind != CALL_UNEVEN)
		return;
	for (int peer = 0; peer < trial->size; peer++) {
		part->ins[peer] = (struct iovec) { in, block_bytes(trial, rank, peer) };
		part->outs[peer] = (struct iovec) { out, block_bytes(trial, peer, rank) };
		in += part->ins[peer].iov_len;
		out += part->outs[peer].iov_len;
	}
	part->call.ins = part->ins;
	part->call.outs = part->outs;
	part->call.signature.bytes = 0;
}

/* The terms are positive, so each rounding on either side errs by a share of the sum at most. */
static __u64 expect_reduction(const struct part *part, size_t offset, size_t bytes)
{
	enum homa_type type = part->trial->signature.type;
	struct cycle total;
	__u64 hash = 0;

	reduction_of(&total, part->trial);
	if (!part->trial->inexact) {
		follow(part, &total, offset, part->call.out, bytes, false);
		return 0;
	}
	for (size_t at = 0; at < bytes; at += naive_size(type)) {
		double got = naive_load(type, part->call.out + at);
		double want = naive_load(type, total.data + (offset + at) % total.bytes);
		__u64 bits;

		CHECK(fabs(got - want) <= 2 * (part->trial->size - 1) * naive_epsilon(type) * want);
		memcpy(&bits, &got, sizeof(bits));
		hash ^= bits;
		hash = random_next(&hash);
	}
	return hash;
}

__u64 part_finish(struct part *part)
{
	const struct trial *trial = part->trial;
	const struct signature *call = &trial->signature;
	size_t bytes = out_bytes(trial, part->rank), own = part->rank * call->bytes;
	char *out = part->call.out;
	__u64 hash = 0;

	if (reduces(call->kind)) {
		hash = expect_reduction(part, call->kind == CALL_REDUCE_SCATTER ? own : 0, bytes);
	} else if (call->kind == CALL_BROADCAST || call->kind == CALL_SCATTER) {
		expect_input(part, call->root, call->kind == CALL_SCATTER ? own : 0, out, bytes);
	} else {
		for (int from = 0; from < trial->size && bytes; from++) {
			size_t block = block_bytes(trial, from, part->rank);

			expect_input(part, from, call->kind < CALL_ALL_TO_ALL ? 0 :
				     block_start(trial, from, part->rank), out, block);
			out += block;
		}
	}
	if (!shares_memory(trial, part->rank))
		expect_input(part, part->rank, 0, (char *)part->call.in,
			     in_bytes(trial, part->rank));
	free(part->memory[0]);
	free(part->memory[1]);
	return hash;
}

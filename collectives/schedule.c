// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <sys/param.h>

#include "arithmetic.h"
#include "plan.h"
#include "schedule.h"

/* A longer message costs less for each byte, but takes longer to pass along. */
#define LONGEST_MESSAGE		(256 << 10)
#define SHORTEST_MESSAGE	(16 << 10)

/* Short calls are cut too, so that one slice's bytes travel while another's hop ends. */
#define FEWEST_SLICES		4

/* Messages shrink so that a slice that has one from every rank needs no more scratch. */
#define MOST_SCRATCH		(4 << 20)

static bool is_ring(const struct schedule *schedule)
{
	return schedule->rule.algorithm >= HOMA_RING;
}

static size_t unit_of(const struct schedule *schedule)
{
	return arithmetic_size(schedule->call->signature.type);
}

static void finish_reduction(const struct schedule *schedule, struct script *script, char *result,
			     size_t bytes)
{
	if (schedule->call->signature.op == HOMA_AVERAGE)
		script_divide(script, result, bytes);
}

static void reduce_parts(const struct schedule *schedule, struct script *script,
			 const struct team *team, const struct parts *parts, const char *in,
			 char *result)
{
	(is_ring(schedule) ? ring_reduce : direct_reduce)(script, team, parts, in, result);
	finish_reduction(schedule, script, result, part_of(team, parts, team->self).bytes);
}

static void gather_parts(const struct schedule *schedule, struct script *script,
			 const struct team *team, const struct parts *parts)
{
	(is_ring(schedule) ? ring_gather : direct_gather)(script, team, parts, schedule->call->out);
}

static void reduce(const struct schedule *schedule, struct script *script, struct span span)
{
	const struct call *call = schedule->call;
	char *result = schedule->team.self == schedule->tree.root ? call->out + span.start : NULL;

	tree_reduce(script, &schedule->team, &schedule->tree, call->in + span.start, result,
		    span.bytes);
	if (result)
		finish_reduction(schedule, script, result, span.bytes);
}

static void broadcast(const struct schedule *schedule, struct script *script, struct span span)
{
	tree_spread(script, &schedule->team, &schedule->tree, schedule->call->out + span.start,
		    span.bytes);
}

static void all_reduce_in_parts(const struct schedule *schedule, struct script *script,
				const struct team *team, struct span span, const char *in)
{
	struct parts parts = { span, .unit = unit_of(schedule) };

	reduce_parts(schedule, script, team, &parts, in,
		     schedule->call->out + part_of(team, &parts, team->self).start);
	gather_parts(schedule, script, team, &parts);
}

static void all_reduce_in_two_levels(const struct schedule *schedule, struct script *script,
				     struct span span)
{
	const struct team *all = &schedule->team;
	int width = schedule->rule.width, seat = all->self % width;
	struct team within = { all->ranks + all->self - seat, 1, width, seat };
	struct team across = { all->ranks + seat, width, all->size / width, all->self / width };
	struct parts parts = { span, .unit = unit_of(schedule) };
	struct span own = part_of(&within, &parts, seat);
	char *out = schedule->call->out;

	ring_reduce(script, &within, &parts, schedule->call->in, out + own.start);
	all_reduce_in_parts(schedule, script, &across, own, out);
	ring_gather(script, &within, &parts, out);
}

static void all_reduce(const struct schedule *schedule, struct script *script, struct span span)
{
	const struct call *call = schedule->call;

	switch (schedule->rule.algorithm) {
	case HOMA_EXCHANGE:
		reduce_parts(schedule, script, &schedule->team, &(struct parts) { .span = span },
			     call->in, call->out + span.start);
		break;
	case HOMA_TREE:
		reduce(schedule, script, span);
		broadcast(schedule, script, span);
		break;
	case HOMA_TWO_LEVEL:
		all_reduce_in_two_levels(schedule, script, span);
		break;
	default:
		all_reduce_in_parts(schedule, script, &schedule->team, span, call->in);
	}
}

static void reduce_scatter(const struct schedule *schedule, struct script *script, struct span span)
{
	const struct call *call = schedule->call;
	struct parts parts = { span, .block = call->signature.bytes };

	reduce_parts(schedule, script, &schedule->team, &parts, call->in, call->out + span.start);
}

static void all_gather(const struct schedule *schedule, struct script *script, struct span span)
{
	const struct call *call = schedule->call;
	const struct team *team = &schedule->team;
	struct parts parts = { span, .block = call->signature.bytes };

	script_copy(script, call->out + part_of(team, &parts, team->self).start,
		    call->in + span.start, span.bytes);
	gather_parts(schedule, script, team, &parts);
}

/* Finds what we have for @peer, or where its bytes go. Returns false if it has no such message. */
static bool find_block(const struct schedule *schedule, int peer, bool sends, struct iovec *block)
{
	const struct call *call = schedule->call;
	const struct signature *signature = &call->signature;
	char *buffer = sends ? (char *)call->in : call->out;
	int index = peer;

	if (signature->kind == CALL_UNEVEN) {
		*block = (sends ? call->ins : call->outs)[peer];
		return true;
	}
	if (signature->kind != CALL_ALL_TO_ALL) {
		bool peer_is_root = sends == (signature->kind == CALL_GATHER);

		if ((peer_is_root ? peer : schedule->rank) != signature->root)
			return false;
		index = peer_is_root ? 0 : peer;
	}
	*block = (struct iovec) { buffer + index * signature->bytes, signature->bytes };
	return true;
}

/* No route is shorter than the direct one for these, and Homa schedules the whole messages. */
static void move_blocks(const struct schedule *schedule, struct script *script, struct span span)
{
	int size = schedule->team.size;
	struct iovec from, to;

	for (int i = 1; i < size; i++) {
		int peer = (schedule->rank + i) % size;

		if (find_block(schedule, peer, true, &from))
			script_send(script, peer, from.iov_base, from.iov_len);
		if (find_block(schedule, peer, false, &to))
			script_receive(script, peer, to.iov_base, to.iov_len);
	}
	if (find_block(schedule, schedule->rank, true, &from) &&
	    find_block(schedule, schedule->rank, false, &to))
		script_copy(script, to.iov_base, from.iov_base, to.iov_len);
	script_wait(script);

	/* Only its receiver can tell that a length is wrong, and all ranks must wait to hear. */
	if (schedule->call->signature.kind == CALL_UNEVEN)
		barrier(script, &schedule->team);
}

static void meet(const struct schedule *schedule, struct script *script, struct span span)
{
	barrier(script, &schedule->team);
}

static const struct {
	void (*write)(const struct schedule *schedule, struct script *script, struct span span);
	bool sliced;
	bool rooted;		/* some ranks hear from only some others */
	bool reduces;
} kinds[] = {
	[CALL_BARRIER] = { .write = meet },
	[CALL_ALL_REDUCE] = { all_reduce, .sliced = true, .reduces = true },
	[CALL_REDUCE_SCATTER] = { reduce_scatter, .sliced = true, .reduces = true },
	[CALL_REDUCE] = { reduce, .sliced = true, .rooted = true, .reduces = true },
	[CALL_ALL_GATHER] = { all_gather, .sliced = true },
	[CALL_BROADCAST] = { broadcast, .sliced = true, .rooted = true },
	[CALL_GATHER] = { move_blocks, .rooted = true },
	[CALL_SCATTER] = { move_blocks, .rooted = true },
	[CALL_ALL_TO_ALL] = { .write = move_blocks },
	[CALL_UNEVEN] = { .write = move_blocks },
	[CALL_SET_PLAN] = { .write = meet },
};

/* Into how many messages a slice is split. */
static int count_parts(const struct schedule *schedule)
{
	if (schedule->call->signature.kind != CALL_ALL_REDUCE)
		return 1;
	switch (schedule->rule.algorithm) {
	case HOMA_DIRECT:
	case HOMA_RING:
		return schedule->team.size;
	case HOMA_TWO_LEVEL:
		return schedule->rule.width;
	default:
		return 1;
	}
}

static bool uses_tree(const struct schedule *schedule)
{
	if (schedule->call->signature.kind == CALL_ALL_REDUCE)
		return schedule->rule.algorithm == HOMA_TREE;
	return kinds[schedule->call->signature.kind].rooted;
}

/* How many of a slice's messages a rank may have to hold. */
static int count_held(const struct schedule *schedule)
{
	if (uses_tree(schedule))
		return schedule->tree.branches;
	return is_ring(schedule) ? 2 : schedule->team.size;
}

/* Most of a chain or a tree is idle while its first slice goes in, and while its last comes out. */
static int fewest_slices(const struct schedule *schedule)
{
	if (!uses_tree(schedule))
		return FEWEST_SLICES;
	return 2 * FEWEST_SLICES * (is_ring(schedule) ? schedule->team.size : 2);
}

static void cut(struct schedule *schedule)
{
	size_t bytes = schedule->call->signature.bytes, parts = count_parts(schedule);
	size_t message = MAX(bytes / parts / fewest_slices(schedule) + 1, SHORTEST_MESSAGE);
	size_t slices;

	message = MIN(message, MIN(LONGEST_MESSAGE, (size_t)MOST_SCRATCH / count_held(schedule)));
	slices = howmany(bytes, message * parts) ?: 1;
	schedule->slice_bytes = roundup(howmany(bytes, slices), unit_of(schedule) * parts);
	schedule->slices = bytes ? howmany(bytes, schedule->slice_bytes) : 1;
}

static int place_of(const struct homa_plan *plan, int rank)
{
	int place = 0;

	while (plan->order[place] != rank)
		place++;
	return place;
}

void schedule_init(struct schedule *schedule, const struct call *call,
		   const struct homa_plan *plan, int rank, int size)
{
	const struct signature *signature = &call->signature;
	bool blocks = signature->kind == CALL_REDUCE_SCATTER || signature->kind == CALL_ALL_GATHER;
	bool rooted = kinds[signature->kind].rooted;

	*schedule = (struct schedule) {
		.call = call,
		.team = { plan->order, 1, size, place_of(plan, rank) },
		.tree = { rooted ? place_of(plan, signature->root) : 0, 2 },
		.rule = *plan_rule(plan, signature->bytes * (blocks ? size : 1)),
		.rank = rank,
		.slices = 1,
		.abreast = UINT32_MAX,
		.adds_barrier = rooted,
	};
	if (is_ring(schedule))
		schedule->tree.branches = 1;
	else if (schedule->rule.algorithm == HOMA_EXCHANGE)
		schedule->tree.branches = size;

	/* Slices that began together would all cross the racks together, and leave hosts idle. */
	if (signature->kind == CALL_ALL_REDUCE && schedule->rule.algorithm == HOMA_TWO_LEVEL)
		schedule->abreast = 1;
	if (kinds[signature->kind].sliced)
		cut(schedule);
	schedule->slices += schedule->adds_barrier;
}

bool schedule_write(const struct schedule *schedule, uint32_t slice, struct script *script)
{
	const struct signature *signature = &schedule->call->signature;
	size_t scratch = schedule->slice_bytes / count_parts(schedule) * count_held(schedule);
	struct span span = { .start = (slice - schedule->adds_barrier) * schedule->slice_bytes };

	if (!script_begin(script, kinds[signature->kind].reduces ? scratch : 0))
		return false;
	span.bytes = MIN(schedule->slice_bytes, signature->bytes - span.start);
	if (slice < schedule->adds_barrier)
		barrier(script, &schedule->team);
	else
		kinds[signature->kind].write(schedule, script, span);
	return !script->failed;
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <sys/param.h>

#include "moves.h"

/* Each turn of a barrier multiplies the ranks that have been heard from by this. */
#define BARRIER_RADIX	8

/* Places wrap around, by at most one lap backward. */
static int rank_at(const struct team *team, int place)
{
	return team->ranks[(place + team->size) % team->size * team->stride];
}

struct span part_of(const struct team *team, const struct parts *parts, int place)
{
	struct span span = parts->span;
	uint64_t units, first, end;

	if (!parts->unit) {
		span.start += rank_at(team, place) * parts->block;
		return span;
	}
	place = (place + team->size) % team->size;
	units = span.bytes / parts->unit;
	first = units * place / team->size;
	end = units * (place + 1) / team->size;
	return (struct span) { span.start + first * parts->unit, (end - first) * parts->unit };
}

/* The last part is never shorter than another. */
static char *scratch_for(struct script *script, const struct team *team,
			 const struct parts *parts, int index)
{
	return script->scratch + index * part_of(team, parts, team->size - 1).bytes;
}

void ring_reduce(struct script *script, const struct team *team, const struct parts *parts,
		 const char *in, char *result)
{
	struct span part = part_of(team, parts, team->self - 1);
	const char *sum = in + part.start;

	for (int hop = 1; hop < team->size; hop++) {
		char *arrived = scratch_for(script, team, parts, hop % 2);
		char *next = hop == team->size - 1 ? result : arrived;

		script_send(script, rank_at(team, team->self + 1), sum, part.bytes);
		part = part_of(team, parts, team->self - 1 - hop);
		script_receive(script, rank_at(team, team->self - 1), arrived, part.bytes);
		script_wait(script);
		script_combine(script, next, arrived, in + part.start, part.bytes);
		sum = next;
	}
	script_copy(script, result, sum, part.bytes);
}

/* Each rank begins with another peer, so that no receiver is swamped. */
void direct_reduce(struct script *script, const struct team *team, const struct parts *parts,
		   const char *in, char *result)
{
	struct span own = part_of(team, parts, team->self);
	const char *sum = NULL;

	for (int i = 1; i < team->size; i++) {
		int place = (team->self + i) % team->size;
		struct span part = part_of(team, parts, place);

		script_send(script, rank_at(team, place), in + part.start, part.bytes);
		script_receive(script, rank_at(team, place),
			       scratch_for(script, team, parts, place), own.bytes);
	}
	script_wait(script);

	/* @result may be our own term, so the sum grows in the scratch that we left free. */
	for (int place = 0; place < team->size; place++) {
		const char *term = place == team->self ? in + own.start :
							 scratch_for(script, team, parts, place);
		char *next = place == team->size - 1 ? result :
						       scratch_for(script, team, parts, team->self);

		if (place)
			script_combine(script, next, sum, term, own.bytes);
		sum = place ? next : term;
	}
	script_copy(script, result, sum, own.bytes);
}

void ring_gather(struct script *script, const struct team *team, const struct parts *parts,
		 char *data)
{
	int before = rank_at(team, team->self - 1), after = rank_at(team, team->self + 1);

	for (int hop = 1; hop < team->size; hop++) {
		struct span known = part_of(team, parts, team->self + 1 - hop);
		struct span next = part_of(team, parts, team->self - hop);

		script_send(script, after, data + known.start, known.bytes);
		script_receive(script, before, data + next.start, next.bytes);
		script_wait(script);
	}
}

void direct_gather(struct script *script, const struct team *team, const struct parts *parts,
		   char *data)
{
	struct span own = part_of(team, parts, team->self);

	for (int place = team->self + 1; place < team->self + team->size; place++) {
		struct span part = part_of(team, parts, place);

		script_send(script, rank_at(team, place), data + own.start, own.bytes);
		script_receive(script, rank_at(team, place), data + part.start, part.bytes);
	}
	script_wait(script);
}

/* A subtree is a run of places, which begins with its root. So it tends to stay in one rack. */
struct subtree {
	int first, size;
	int parent;		/* a place, or -1 */
};

static int count_branches(const struct tree *tree, const struct subtree *subtree)
{
	return MIN(tree->branches, subtree->size - 1);
}

static struct subtree branch(const struct tree *tree, const struct subtree *subtree, int index)
{
	int count = count_branches(tree, subtree), below = subtree->size - 1;
	int first = below * index / count, end = below * (index + 1) / count;

	return (struct subtree) { subtree->first + 1 + first, end - first, subtree->first };
}

static struct subtree own_subtree(const struct team *team, const struct tree *tree)
{
	int self = team->self + (team->self < tree->root ? team->size : 0);
	struct subtree subtree = { tree->root, team->size, -1 };

	while (subtree.first != self) {
		struct subtree next;
		int index = 0;

		do
			next = branch(tree, &subtree, index++);
		while (next.first + next.size <= self);
		subtree = next;
	}
	return subtree;
}

/* A rank's first turn is its child's second. But they exchange only one message, so it can be. */
static void wait_within_turn(struct script *script)
{
	script_wait(script);
	script->turn--;
}

void tree_reduce(struct script *script, const struct team *team, const struct tree *tree,
		 const char *in, char *result, size_t bytes)
{
	struct subtree own = own_subtree(team, tree);
	int branches = count_branches(tree, &own);
	const char *sum = in;

	for (int i = 0; i < branches; i++)
		script_receive(script, rank_at(team, branch(tree, &own, i).first),
			       script->scratch + i * bytes, bytes);
	wait_within_turn(script);
	for (int i = 0; i < branches; i++) {
		char *next = own.parent < 0 ? result : script->scratch;

		script_combine(script, next, sum, script->scratch + i * bytes, bytes);
		sum = next;
	}
	if (own.parent < 0)
		script_copy(script, result, sum, bytes);
	else
		script_send(script, rank_at(team, own.parent), sum, bytes);
	script_wait(script);
}

void tree_spread(struct script *script, const struct team *team, const struct tree *tree,
		 char *data, size_t bytes)
{
	struct subtree own = own_subtree(team, tree);

	if (own.parent >= 0)
		script_receive(script, rank_at(team, own.parent), data, bytes);
	wait_within_turn(script);
	for (int i = 0; i < count_branches(tree, &own); i++)
		script_send(script, rank_at(team, branch(tree, &own, i).first), data, bytes);
	script_wait(script);
}

void barrier(struct script *script, const struct team *team)
{
	for (int heard = 1; heard < team->size; heard *= BARRIER_RADIX) {
		for (int far = heard; far < MIN(heard * BARRIER_RADIX, team->size); far += heard) {
			script_send(script, rank_at(team, team->self + far), NULL, 0);
			script_receive(script, rank_at(team, team->self - far), NULL, 0);
		}
		script_wait(script);
	}
}

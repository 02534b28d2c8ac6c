/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The ways in which ranks pass data around. Each adds one rank's steps to a script, and leaves
 * nothing under way. The order in which values are combined follows from the team alone.
 */
#ifndef COLLECTIVES_MOVES_H
#define COLLECTIVES_MOVES_H

#include "script.h"

/* Some of the ranks, in order. */
struct team {
	const uint16_t *ranks;
	int stride;		/* through @ranks */
	int size;
	int self;		/* our place */
};

struct span {
	size_t start, bytes;
};

/* Gives each of a team a span of a buffer. */
struct parts {
	struct span span;
	size_t unit;		/* if not 0, they split @span into runs of such units */
	size_t block;		/* or else each has @span, moved by this times its rank */
};

struct span part_of(const struct team *team, const struct parts *parts, int place);

/* These leave the reduction of our part in @result. They need scratch for 2 parts, or for all. */
void ring_reduce(struct script *script, const struct team *team, const struct parts *parts,
		 const char *in, char *result);
void direct_reduce(struct script *script, const struct team *team, const struct parts *parts,
		   const char *in, char *result);

/* These fill in the others' parts of @data. */
void ring_gather(struct script *script, const struct team *team, const struct parts *parts,
		 char *data);
void direct_gather(struct script *script, const struct team *team, const struct parts *parts,
		   char *data);

/* With one branch it is a chain, and with enough a star. */
struct tree {
	int root;		/* a place in the team */
	int branches;
};

/* This needs scratch for each branch. Only the root uses @result. */
void tree_reduce(struct script *script, const struct team *team, const struct tree *tree,
		 const char *in, char *result, size_t bytes);
void tree_spread(struct script *script, const struct team *team, const struct tree *tree,
		 char *data, size_t bytes);

/* Every rank hears from every other, through few hops. */
void barrier(struct script *script, const struct team *team);

#endif /* COLLECTIVES_MOVES_H */

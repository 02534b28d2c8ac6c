/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One rank's part in one slice of a collective, as a list of steps. */
#ifndef COLLECTIVES_SCRIPT_H
#define COLLECTIVES_SCRIPT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum action {
	STEP_SEND,		/* begins to send @from */
	STEP_RECEIVE,		/* begins to receive @to */
	STEP_WAIT,		/* until all that this script has begun is done */
	STEP_COPY,
	STEP_COMBINE,		/* @to = @from op @with */
	STEP_DIVIDE,		/* @to, by the number of ranks */
};

struct step {
	enum action action;
	uint16_t peer;
	uint16_t turn;		/* tells a slice's messages between two ranks apart */
	char *to;
	const char *from, *with;
	size_t bytes;
};

/* Zero it at first. It keeps its memory from one use to the next. */
struct script {
	struct step *steps;
	size_t count, room;
	char *scratch;
	size_t scratch_bytes;
	uint16_t turn;		/* of the transfers that are added next */
	bool failed;		/* for want of memory */
};

/* Returns false without memory. */
bool script_begin(struct script *script, size_t scratch_bytes);
void script_free(struct script *script);

void script_send(struct script *script, int peer, const char *from, size_t bytes);
void script_receive(struct script *script, int peer, char *to, size_t bytes);

/* Also begins the next turn. So all ranks must add equally many of these between two messages. */
void script_wait(struct script *script);
void script_copy(struct script *script, char *to, const char *from, size_t bytes);
void script_combine(struct script *script, char *to, const char *from, const char *with,
		    size_t bytes);
void script_divide(struct script *script, char *to, size_t bytes);

#endif /* COLLECTIVES_SCRIPT_H */

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>

#include "script.h"

bool script_begin(struct script *script, size_t scratch_bytes)
{
	script->count = 0;
	script->turn = 0;
	script->failed = false;
	if (scratch_bytes <= script->scratch_bytes)
		return true;
	free(script->scratch);
	script->scratch = malloc(scratch_bytes);
	script->scratch_bytes = script->scratch ? scratch_bytes : 0;
	return script->scratch;
}

void script_free(struct script *script)
{
	free(script->steps);
	free(script->scratch);
}

static void add(struct script *script, struct step step)
{
	if (script->count == script->room) {
		size_t room = 2 * script->room ?: 32;
		struct step *steps = reallocarray(script->steps, room, sizeof(step));

		if (!steps) {
			script->failed = true;
			return;
		}
		script->steps = steps;
		script->room = room;
	}
	step.turn = script->turn;
	script->steps[script->count++] = step;
}

void script_send(struct script *script, int peer, const char *from, size_t bytes)
{
	add(script, (struct step) { STEP_SEND, .peer = peer, .from = from, .bytes = bytes });
}

void script_receive(struct script *script, int peer, char *to, size_t bytes)
{
	add(script, (struct step) { STEP_RECEIVE, .peer = peer, .to = to, .bytes = bytes });
}

void script_wait(struct script *script)
{
	add(script, (struct step) { .action = STEP_WAIT });
	script->turn++;
}

void script_copy(struct script *script, char *to, const char *from, size_t bytes)
{
	if (bytes && to != from)
		add(script, (struct step) { STEP_COPY, .to = to, .from = from, .bytes = bytes });
}

void script_combine(struct script *script, char *to, const char *from, const char *with,
		    size_t bytes)
{
	struct step step = { STEP_COMBINE, .to = to, .from = from, .with = with, .bytes = bytes };

	if (bytes)
		add(script, step);
}

void script_divide(struct script *script, char *to, size_t bytes)
{
	if (bytes)
		add(script, (struct step) { STEP_DIVIDE, .to = to, .bytes = bytes });
}

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMAD_AGENT_H
#define HOMAD_AGENT_H

struct agent_options {
	const char *name;	/* NULL: the host's */
	const char *planner;	/* as for caller_open() */
	const char *socket;
	const char *netns;	/* from which to call the planner; NULL: our own */
};

/* Serves until it is told to stop. Faults at the start end the program. */
void run_agent(const struct agent_options *options);

#endif /* HOMAD_AGENT_H */

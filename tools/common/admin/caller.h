/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The end of the planner's calls that agents and homactl have. It makes one call at a time. */
#ifndef HOMA_TOOLS_CALLER_H
#define HOMA_TOOLS_CALLER_H

#include <stdbool.h>

#include "seal.h"

struct caller {
	struct homa_socket *sock;
	union homa_addr planner;
	struct stamp stamp;	/* the planner's latest */
	json_object *request;	/* of the call that is under way, or NULL */
	struct nonce nonce;
	uint64_t id;
	bool restamped;
	char fault[512];	/* why the last call failed */
};

/* @planner is HOST[:PORT]. NULL means $HOMA_PLANNER, or else this host. Faults end the program. */
void caller_open(struct caller *caller, const char *planner);

/* Takes over @request, and gives up any earlier call. Returns false if the call has failed. */
bool caller_start(struct caller *caller, json_object *request);

/*
 * Call this when the socket is readable. Once the call has ended, it returns true with a new
 * object in @answer, or with NULL if the call failed or was refused.
 */
bool caller_finish(struct caller *caller, json_object **answer);

/* Fails the call that is under way, for taking too long. */
void caller_give_up(struct caller *caller);

#endif /* HOMA_TOOLS_CALLER_H */

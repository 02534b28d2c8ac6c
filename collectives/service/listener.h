/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The planner's end of its calls. It passes on only requests that are sealed and fresh. */
#ifndef HOMAD_LISTENER_H
#define HOMAD_LISTENER_H

#include <stdbool.h>

#include "seal.h"

struct listener {
	struct homa_socket *sock;
	struct stamp stamp;
	struct json_object *seen[2];	/* the nonces of this span of time, and of the last */
	double span_start, warned;
};

struct call {
	struct homa_msg msg;	/* released */
	struct nonce nonce;
};

/* Faults end the program. */
void listener_open(struct listener *listener, uint16_t port);

/* Returns false if no message waits. Otherwise @request is a new object, or NULL for a bad one. */
bool listener_receive(struct listener *listener, struct call *call, json_object **request);

/* Takes over @answer. */
void listener_answer(struct listener *listener, const struct call *call, json_object *answer);

#endif /* HOMAD_LISTENER_H */

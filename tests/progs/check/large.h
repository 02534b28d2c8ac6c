/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the cases of the large suite share. */
#ifndef LARGE_H
#define LARGE_H

#include "exchange.h"

#define SUITE		"large"

/* These cases are left to "make test-large". */
#define LONG_SUITE	"large-long"

#define LEAST_LARGE	(HOMA_MAX_MESSAGE_LENGTH + 1)
#define GIBIBYTE	(1ULL << 30)

/* Longer than a sender copies or pins ahead, and a receiver queues */
#define ENDLESS		(24 * MEGABYTE)

/* A shorter run of bytes is copied, even if it is lent. */
#define LEAST_PINNED	16384

/* What is written over a buffer as soon as it is said to be free */
#define SCRIBBLE	0xee

enum way { WHOLE, PIECEMEAL, ZEROCOPY, WAYS };

extern const char *const way_names[WAYS];

/* Sends @op that way, and sets SO_SNDBUF to suit. */
void send_by(const struct endpoint *end, struct homa_send_op *op, enum way way);

/* A client and a server, which both take large messages */
extern struct duo {
	struct endpoint client, server;
	union address to;
} duo;

/* On the loopback device of a new host */
void duo_start(int family);

/* The current host then sends so slowly that a case can act halfway. */
void slow_down(void);
void speed_up(void);

/* Waits until 200 KB or so of a message have landed. */
void await_halfway(const struct buffer *into);

/* A thread that waits for a socket's events, and so keeps its messages moving */
struct listener {
	const struct endpoint *end;
	int pipe[2];
};

struct listener *listen_to(const struct endpoint *end);
struct homa_event hear_any(struct listener *listener);
struct homa_event hear(struct listener *listener, int kind, int error);

/* Accepts the next offer into a new buffer. */
struct buffer *hear_and_accept(struct listener *listener, struct homa_event *offer);

/* A short call succeeds, and is the next thing that the server hears. */
void check_duo_works(struct listener *server);

/* The current host has no RPC, and counts no pinned page. */
void check_nothing_left(void);

#endif

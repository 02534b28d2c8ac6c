/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Stands in for libhoma and the module. As Homa may, it delivers messages in
 * any order, runs out of send memory, and uses a lent buffer until the last
 * moment. All follows from a seed.
 */
#ifndef SIM_H
#define SIM_H

#include "host.h"
#include "wire.h"

struct sim {
	/* Settings */
	size_t send_memory;
	int delay_percent;	/* of homa_recv() calls, which find nothing */
	int refuse_percent;	/* of sends, which get EAGAIN */
	int reject_percent;	/* of sends, which find no route */
	int fail_percent;	/* of messages, whose RPC times out at some stage */
	int vague_percent;	/* of refusals, which are lost and so give ECONNRESET */
	size_t hold_above;	/* longer messages never reach a lent buffer; 0: all do */

	/* May change a message's first HOMA_HEAD_BYTES, or shorten it. */
	void (*mangle)(bool request, char *head, size_t *length);

	/* The provider is about to get this request, or its offer. */
	void (*on_request)(const struct sockaddr_in6 *from,
			   const struct sockaddr_in6 *to, const struct header *header);

	/* State */
	size_t copied_bytes;	/* that sockets took, rather than borrowed */
	size_t pooled_bytes;	/* delivered through a pool */
	size_t placed_bytes;	/* delivered to a lent buffer */
	size_t requests;
	int ends;		/* of RPCs; each has up to two */
	int events;		/* that wait for homa_recv() */
};

extern struct sim sim;

void sim_reset(unsigned int new_seed);

/* Ends sim.hold_above. */
void sim_let_go(void);

/* Peers see the socket close, and whatever it has or starts times out. */
void sim_crash(const struct node *node);

/* The socket has no events until then, as if its process did not read it. */
void sim_sleep(const struct node *node, int64_t until_ms);

#endif /* SIM_H */

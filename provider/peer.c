// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The table of the endpoints that we have dealt with. */
#include <search.h>
#include <stdlib.h>

#include "address.h"
#include "peer.h"
#include "wire.h"

void inbox_init(struct inbox *inbox)
{
	TAILQ_INIT(&inbox->tagged.posted);
	TAILQ_INIT(&inbox->tagged.unexpected);
	TAILQ_INIT(&inbox->untagged.posted);
	TAILQ_INIT(&inbox->untagged.unexpected);
}

void peer_begin_stream(struct peer *peer)
{
	peer->stream = random_u64();
	peer->next_seq = 0;
	peer->accepted = 0;
	peer->credit = FIRST_CREDIT;
	peer->credit_used = 0;
	peer->credit_accepted = 0;
	peer->window_used = 0;
	peer->pinging = false;
}

/* Finds or creates a peer. Returns NULL if memory is short. */
struct peer *peer_get(struct endpoint *ep, const union homa_addr *addr)
{
	struct peer **found = tfind(addr, &ep->peer_tree, address_compare);
	struct peer *peer;

	if (found)
		return *found;
	peer = calloc(1, sizeof(*peer));
	if (!peer)
		return NULL;
	peer->addr = *addr;
	address_set_mark(&peer->addr, 0);
	if (!tsearch(peer, &ep->peer_tree, address_compare)) {
		free(peer);
		return NULL;
	}
	LIST_INSERT_HEAD(&ep->peers, peer, link);
	inbox_init(&peer->inbox);
	TAILQ_INIT(&peer->sends);
	TAILQ_INIT(&peer->queued);
	for (int lane = 0; lane < LANES; lane++)
		TAILQ_INIT(&peer->lanes[lane]);
	peer_begin_stream(peer);
	return peer;
}

void peer_close(struct endpoint *ep)
{
	tdestroy(ep->peer_tree, free);
}

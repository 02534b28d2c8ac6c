/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The reference module has two wire formats, and nothing in its answers says
 * which a host has. The older starts a long message with DATA, as we do. The
 * newer starts it with START_MSG, and never grants one that began with DATA. The
 * variant posted to netdev looks like the newer, but never grants at all.
 */
#ifndef _HOMA_DIALECT_H
#define _HOMA_DIALECT_H

#include "wire.h"

/* What a peer has shown of itself; 0 for nothing yet. */
#define HOMA_PEER_EXTENDED		0x01	/* it has our extensions */
#define HOMA_PEER_OLDER		0x02
#define HOMA_PEER_NEWER		0x04
#define HOMA_PEER_GRANTS	0x08

static inline u8 homa_dialect_learn(u8 dialect, const struct homa_packet *pkt)
{
	if (pkt->extended)
		return HOMA_PEER_EXTENDED | HOMA_PEER_OLDER | HOMA_PEER_GRANTS;
	if (dialect & HOMA_PEER_EXTENDED)
		dialect = 0;
	if (pkt->type == HOMA_DATA && !pkt->newer)
		return HOMA_PEER_OLDER | HOMA_PEER_GRANTS;
	if (pkt->newer && !(dialect & HOMA_PEER_NEWER))
		dialect = dialect & HOMA_PEER_OLDER ? HOMA_PEER_NEWER :
						      dialect | HOMA_PEER_NEWER;
	if (pkt->type == HOMA_GRANT || pkt->type == HOMA_START_MSG)
		dialect |= HOMA_PEER_GRANTS;
	return dialect;
}

/* The older format drops START_MSG unseen, so it is sent whenever in doubt. */
static inline bool homa_dialect_needs_start(u8 dialect)
{
	return !(dialect & HOMA_PEER_OLDER);
}

/* Whether START_MSG is sure to be granted, so that no DATA need go with it. */
static inline bool homa_dialect_grants_start(u8 dialect)
{
	return dialect == (HOMA_PEER_NEWER | HOMA_PEER_GRANTS);
}

#endif /* _HOMA_DIALECT_H */

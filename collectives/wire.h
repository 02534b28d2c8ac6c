/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What ranks say to each other. Every message is a request, whose reply says that it has been
 * used. Integers are in the hosts' order, like the data; a name's version shows if that differs.
 */
#ifndef COLLECTIVES_WIRE_H
#define COLLECTIVES_WIRE_H

#include <netinet/in.h>

#include "call.h"

#define WIRE_VERSION	1

struct wire_name {
	uint16_t version;
	uint16_t family;
	in_port_t port;
	uint16_t reserved;
	uint64_t key;		/* of the group; random, to keep strangers out */
	struct in6_addr address;	/* IPv4 takes the first bytes */
};

enum wire_type {
	WIRE_DATA = 1,		/* of a collective */
	WIRE_ANNOUNCE,		/* a send, whose length is in the signature */
	WIRE_CLEAR,		/* that send has been matched */
	WIRE_PAYLOAD,		/* its bytes, unless the announcement had them */
	WIRE_PROBE,		/* asks how far the receiver has come */
	WIRE_VERDICT,		/* one follows */
};

#define WIRE_LONGEST_ANNOUNCED	4096

static inline size_t wire_announced_bytes(uint64_t length)
{
	return length <= WIRE_LONGEST_ANNOUNCED ? length : 0;
}

struct header {
	uint64_t key;		/* the receiver's */
	uint16_t type;
	uint16_t from;
	uint32_t tag;		/* for DATA, the turn */
	uint64_t number;	/* of the collective, or of the send between these two; from 1 */
	uint64_t slice;
	uint64_t proposal;	/* a plan's hash, if all whom the sender has heard from have it */
	struct signature signature;
};

enum cause {
	CAUSE_NONE,
	CAUSE_GONE,
	CAUSE_UNREACHED,	/* gone, or never there */
	CAUSE_SILENT,		/* these four are timeouts */
	CAUSE_ABSENT,
	CAUSE_SLOW,
	CAUSE_STOPPED,
	CAUSE_MISMATCH,
	CAUSE_LENGTH,
	CAUSE_ABORTED,
	CAUSE_LOCAL,		/* such as a bad buffer */
	CAUSE_FOREIGN,		/* it does not speak our protocol */
	CAUSE_FAMILY,
	CAUSE_UNMET,		/* a timeout in homa_group_meet() */
	CAUSE_CLAIM,		/* there, a rank or size that cannot be */
	CAUSE_CLOSED,		/* never sent */
};

/* In a verdict, its witness, who had not joined and so did not know its rank. */
#define WIRE_UNJOINED	UINT16_MAX

/* Why a group has failed. Each rank makes its own text from it. */
struct verdict {
	uint16_t cause;
	uint16_t rank;
	uint16_t witness;
	uint16_t error;		/* that the witness got */
	uint64_t number;
	struct signature theirs, ours;
};

enum wire_status {
	WIRE_OK = 1,
	WIRE_NO_GROUP,
	WIRE_FAILED,
};

/* Trailing zeros may be left out. */
struct reply {
	uint64_t status;
	uint64_t begun;		/* for a PROBE: the collectives that we have */
	struct verdict verdict;	/* if FAILED */
};

#endif /* COLLECTIVES_WIRE_H */

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The messages that endpoints exchange. Documentation/provider.md explains them. */
#ifndef PROVIDER_WIRE_H
#define PROVIDER_WIRE_H

#include <endian.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

#include "homa.h"

#define WIRE_VERSION	2

/* Up to this many bytes travel in the stream. More take an RPC of their own. */
#define EAGER_MAX	65536
#define ATOMIC_MAX	(EAGER_MAX / 2)
#define LENGTH_MAX	MIN(SSIZE_MAX, HOMA_MAX_LARGE_LENGTH - sizeof(struct header))

/* A stream has at most this many requests, and bytes in them, that are not yet accepted. */
#define UNACCEPTED_MAX	256
#define UNACCEPTED_BYTES (1 << 20)

/* An eager message takes its length in credit, and this much for its record. */
#define RECORD_CREDIT	160
#define FIRST_CREDIT	(2 * (EAGER_MAX + RECORD_CREDIT))

enum wire_type {
	WIRE_REPLY,	/* the reply to any of the following */
	WIRE_EAGER,	/* message @seq, with its payload */
	WIRE_ANNOUNCE,	/* message @seq, without its payload */
	WIRE_CLEAR,	/* message @seq has matched, so send @length bytes of it */
	WIRE_PAYLOAD,	/* @length bytes of message @seq */
	WIRE_PING,	/* is @stream still good? */
	WIRE_WRITE,	/* @length bytes, for @offset in region @key */
	WIRE_READ,	/* reply with those bytes */
	WIRE_ATOMIC,	/* combine them with the operands that follow */
};

enum wire_status {
	WIRE_OK,
	WIRE_BAD_VERSION,
	WIRE_MALFORMED,
	WIRE_RESET,	/* the stream is over, or the message is unknown */
	WIRE_DENIED,	/* no region allows that access */
	WIRE_MISDIRECTED, /* we do not have that mark */
};

#define WIRE_TAGGED	0x01
#define WIRE_HAS_DATA	0x02
#define WIRE_CLEARED	0x04	/* in a PAYLOAD, or the reply to an ANNOUNCE: it has matched */
#define WIRE_WAITING	0x08	/* in the reply to a PING: the receiver needs a later message */
#define WIRE_FETCH	0x10	/* reply to this ATOMIC with the old values */
#define WIRE_COMPARE	0x20	/* as many bytes to compare follow its operands */
#define WIRE_NO_OPERAND	0x40	/* it only reads */
#define WIRE_STALLED	0x80	/* in the reply to a PING: the receiver waits for somebody else */

/*
 * This starts every request and reply. Later versions must keep its layout, so
 * that two versions can tell that they differ.
 */
struct prefix {
	uint8_t version;
	uint8_t type;
	uint8_t status;
	uint8_t flags;
	uint32_t ignored;
};

/*
 * This starts every request. A stream is the messages and short accesses from one
 * endpoint to another, numbered from 0. Its id is random, and after a failure the
 * sender starts a new stream.
 */
struct header {
	struct prefix prefix;
	uint64_t stream;
	uint64_t seq;
	uint64_t accepted;	/* requests that the sender knows were accepted */
	uint64_t length;
	union {
		uint64_t tag;
		uint64_t key;
	};
	uint64_t data;
	uint64_t offset;
	uint16_t op;		/* enum fi_op */
	uint16_t datatype;	/* enum fi_datatype */
	uint32_t mark;		/* in the name that it was sent to, or 0 */
};

/* This starts every reply. */
struct reply {
	struct prefix prefix;
	uint64_t credit;	/* for the stream's eager messages, counted from its start */
	uint64_t length;	/* with WIRE_CLEARED, the bytes to send */
};

/* These convert to or from the wire's byte order, which is big-endian. */
static inline struct header header_swap(struct header header)
{
	header.stream = htobe64(header.stream);
	header.seq = htobe64(header.seq);
	header.accepted = htobe64(header.accepted);
	header.length = htobe64(header.length);
	header.tag = htobe64(header.tag);
	header.data = htobe64(header.data);
	header.offset = htobe64(header.offset);
	header.op = htobe16(header.op);
	header.datatype = htobe16(header.datatype);
	header.mark = htobe32(header.mark);
	return header;
}

static inline struct reply reply_swap(struct reply reply)
{
	reply.credit = htobe64(reply.credit);
	reply.length = htobe64(reply.length);
	return reply;
}

/* Returns how many bytes follow the header. */
static inline uint64_t header_payload(const struct header *header)
{
	switch (header->prefix.type) {
	case WIRE_EAGER:
	case WIRE_PAYLOAD:
	case WIRE_WRITE:
		return header->length;
	case WIRE_ATOMIC:
		if (header->prefix.flags & WIRE_NO_OPERAND)
			return 0;
		return header->prefix.flags & WIRE_COMPARE ? 2 * header->length : header->length;
	default:
		return 0;
	}
}

/* Returns how many bytes follow a good reply to it. */
static inline uint64_t header_result(const struct header *header)
{
	bool fetches = header->prefix.type == WIRE_ATOMIC && (header->prefix.flags & WIRE_FETCH);

	return fetches || header->prefix.type == WIRE_READ ? header->length : 0;
}

static inline uint64_t header_credit(const struct header *header)
{
	return header->prefix.type == WIRE_EAGER ? header->length + RECORD_CREDIT : 0;
}

static inline bool header_in_stream(const struct header *header)
{
	switch (header->prefix.type) {
	case WIRE_EAGER:
	case WIRE_ANNOUNCE:
	case WIRE_ATOMIC:
		return true;
	case WIRE_WRITE:
	case WIRE_READ:
		return header->length <= EAGER_MAX;
	default:
		return false;
	}
}

#endif /* PROVIDER_WIRE_H */

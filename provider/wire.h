/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The messages that endpoints exchange. Documentation/mpi.md explains them. */
#ifndef PROVIDER_WIRE_H
#define PROVIDER_WIRE_H

#include <endian.h>
#include <stdint.h>

#define WIRE_VERSION	1

/* Longer messages are announced, and their payload waits at the sender. */
#define EAGER_MAX	65536

/* With the reply's prefix, one pull fills exactly eight bpages. */
#define PULL_MAX	(8 * 65536 - sizeof(struct prefix))

/* A sender has at most this many messages that are not yet accepted. */
#define UNACCEPTED_MAX	256

enum wire_type {
	WIRE_REPLY,	/* the reply to any of the following */
	WIRE_EAGER,	/* message @seq, with its payload */
	WIRE_ANNOUNCE,	/* message @seq, without its payload */
	WIRE_PULL,	/* reply with @length bytes at @offset of message @seq */
	WIRE_DONE,	/* message @seq needs no more pulls */
	WIRE_PING,	/* is @stream still good? */
};

enum wire_status {
	WIRE_OK,
	WIRE_BAD_VERSION,
	WIRE_MALFORMED,
	WIRE_RESET,	/* the stream is over */
};

#define WIRE_TAGGED	0x01
#define WIRE_HAS_DATA	0x02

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
 * This starts every request. A stream is the messages from one endpoint to
 * another, numbered from 0. Its id is random, and after a failure the sender
 * starts a new stream.
 */
struct header {
	struct prefix prefix;
	uint64_t stream;
	uint64_t seq;
	uint64_t accepted;	/* messages that the sender knows were accepted */
	uint64_t length;
	union {
		uint64_t tag;
		uint64_t offset;
	};
	uint64_t data;
};

/* Converts a header to or from the wire's byte order, which is big-endian. */
static inline struct header header_swap(struct header header)
{
	header.stream = htobe64(header.stream);
	header.seq = htobe64(header.seq);
	header.accepted = htobe64(header.accepted);
	header.length = htobe64(header.length);
	header.tag = htobe64(header.tag);
	header.data = htobe64(header.data);
	return header;
}

static inline uint64_t header_payload(const struct header *header)
{
	return header->prefix.type == WIRE_EAGER ? header->length : 0;
}

#endif /* PROVIDER_WIRE_H */

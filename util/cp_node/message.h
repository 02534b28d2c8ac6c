/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The messages that clients and servers exchange, on either protocol. */
#ifndef CP_MESSAGE_H
#define CP_MESSAGE_H

#include <stdbool.h>
#include <stdint.h>
#include <homa.h>

/* In host byte order. A server echoes it; what follows is filler. */
struct header {
	int32_t length;		/* header included */
	uint8_t client_port;
	uint8_t client_node;
	uint8_t server_port;
	uint8_t server_node;
	uint16_t tag;
	uint8_t flags;
	uint8_t unused;
};

#define HEADER_ONE_WAY	0x02	/* asks for a short response */
#define HEADER_RESPONSE	0x04

#define MIN_LENGTH	((int)sizeof(struct header))
#define MAX_LENGTH	2000000000

/*
 * The filler of a large message is this much noise, over and over, so that it
 * needs no memory. The number is prime, so misplaced bytes do not match.
 */
#define PERIOD		2000003
#define MAX_PARTS	(2 + MAX_LENGTH / PERIOD)

static inline bool is_large(int length)
{
	return length > HOMA_MAX_MESSAGE_LENGTH;
}

/*
 * Describes the message that @header starts, less its first @skip bytes, as far as
 * @room parts reach. Returns how many it used.
 */
int message_iov(struct iovec *iov, int room, struct header *header, int skip);

/* Whether @bytes are what a large message has from @offset, which is past its header. */
bool message_matches(const char *bytes, int size, int offset);

/* @reply_bytes is the length of a short response, or 0 for the usual one. */
int response_length(int request_length, int flags, int reply_bytes);

/* How many Homa packets a message takes, and its bytes on an Ethernet. */
int message_packets(int length, int mtu);
int64_t message_wire_bytes(int length, int mtu);

#endif

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The messages that clients and servers exchange, on either protocol. */
#ifndef CP_MESSAGE_H
#define CP_MESSAGE_H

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
#define MAX_LENGTH	HOMA_MAX_MESSAGE_LENGTH

/* Describes the message that @header starts, less its first @skip bytes. */
void message_iov(struct iovec iov[2], struct header *header, int skip);

/* @reply_bytes is the length of a short response, or 0 for the usual one. */
int response_length(int request_length, int flags, int reply_bytes);

/* How many Homa packets a message takes, and its bytes on an Ethernet. */
int message_packets(int length, int mtu);
int message_wire_bytes(int length, int mtu);

#endif

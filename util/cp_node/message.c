// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/ethernet.h>
#include <sys/param.h>

#include "message.h"

#define SHORT_RESPONSE	100
#define PACKET_HEADERS	(20 + 56)	/* IPv4 and Homa's DATA */

static char filler[MAX_LENGTH];

void message_iov(struct iovec iov[2], struct header *header, int skip)
{
	int in_header = MIN(skip, MIN_LENGTH);

	iov[0].iov_base = (char *)header + in_header;
	iov[0].iov_len = MIN_LENGTH - in_header;
	iov[1].iov_base = filler;
	iov[1].iov_len = header->length - MAX(skip, MIN_LENGTH);
}

int response_length(int request_length, int flags, int reply_bytes)
{
	if (!(flags & HEADER_ONE_WAY))
		return request_length;
	return reply_bytes ? reply_bytes : MIN(request_length, SHORT_RESPONSE);
}

int message_packets(int length, int mtu)
{
	return howmany(length, mtu - PACKET_HEADERS);
}

int message_wire_bytes(int length, int mtu)
{
	return length +
	       message_packets(length, mtu) * (ETH_HLEN + PACKET_HEADERS);
}

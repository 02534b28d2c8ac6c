// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/ethernet.h>
#include <pthread.h>
#include <string.h>
#include <sys/param.h>

#include "message.h"

#define SHORT_RESPONSE	100
#define PACKET_HEADERS	(20 + 56)	/* IPv4 and Homa's DATA */

static char zeros[HOMA_MAX_MESSAGE_LENGTH];
static char noise[PERIOD];

static void make_noise(void)
{
	uint64_t state = 1;

	for (int i = 0; i < PERIOD; i++) {
		state = state * 6364136223846793005 + 1;
		noise[i] = state >> 56;
	}
}

/* The first run of a large message's filler from @offset, of at most @size bytes */
static struct iovec noise_at(int offset, int size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int start = (offset - MIN_LENGTH) % PERIOD;

	pthread_once(&once, make_noise);
	return (struct iovec){ noise + start, MIN(size, PERIOD - start) };
}

int message_iov(struct iovec *iov, int room, struct header *header, int skip)
{
	int in_header = MIN(skip, MIN_LENGTH), at = MAX(skip, MIN_LENGTH), used;

	iov[0].iov_base = (char *)header + in_header;
	iov[0].iov_len = MIN_LENGTH - in_header;
	if (!is_large(header->length)) {
		iov[1] = (struct iovec){ zeros, header->length - at };
		return 2;
	}
	for (used = 1; used < room && at < header->length; at += iov[used++].iov_len)
		iov[used] = noise_at(at, header->length - at);
	return used;
}

bool message_matches(const char *bytes, int size, int offset)
{
	for (int done = 0; done < size;) {
		struct iovec run = noise_at(offset + done, size - done);

		if (memcmp(bytes + done, run.iov_base, run.iov_len))
			return false;
		done += run.iov_len;
	}
	return true;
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

int64_t message_wire_bytes(int length, int mtu)
{
	return length +
	       (int64_t)message_packets(length, mtu) * (ETH_HLEN + PACKET_HEADERS);
}

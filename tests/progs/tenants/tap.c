// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <string.h>
#include <time.h>
#include <linux/homa.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>

#include "assertions.h"
#include "tap.h"

#define DATA_HEADER	56
#define HOMA_UDP_PORT	4146

static uint16_t be16_at(const uint8_t *bytes)
{
	return bytes[0] << 8 | bytes[1];
}

static bool decode(struct sighting *seen, const uint8_t *ip, int ethertype, int length)
{
	const uint8_t *next;
	int protocol;

	if (ethertype == ETH_P_IP) {
		*seen = (struct sighting){ .priority = ip[1] >> 5 };
		protocol = ip[9];
		next = ip + 20;
	} else if (ethertype == ETH_P_IPV6) {
		*seen = (struct sighting){ .priority = ip[0] >> 1 & 7,
					   .path = (ip[1] & 0xf) << 16 | be16_at(ip + 2) };
		protocol = ip[6];
		next = ip + 40;
	} else {
		return false;
	}
	if (protocol == IPPROTO_UDP &&
	    (be16_at(next) == HOMA_UDP_PORT || be16_at(next + 2) == HOMA_UDP_PORT)) {
		seen->path = be16_at(next);
		next += 8;
	} else if (protocol != IPPROTO_HOMA) {
		return false;
	}
	seen->sport = be16_at(next);
	seen->dport = be16_at(next + 2);
	seen->type = next[11];
	if (seen->type == TYPE_DATA) {
		seen->payload = length - (next - ip) - DATA_HEADER;
		seen->resent = next[48];
	}
	return true;
}

bool next_sighting(int tap, struct sighting *seen)
{
	struct timespec time;
	struct sockaddr_ll from;
	uint8_t headers[128];
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(time))];
	} control;
	struct iovec part = { headers, sizeof(headers) };
	struct msghdr message = {
		.msg_name = &from, .msg_namelen = sizeof(from), .msg_iov = &part, .msg_iovlen = 1,
		.msg_control = &control, .msg_controllen = sizeof(control),
	};
	int length;

	while ((length = recvmsg(tap, &message, MSG_TRUNC)) >= 0) {
		if (!decode(seen, headers, ntohs(from.sll_protocol), length))
			continue;
		memcpy(&time, CMSG_DATA(&control.header), sizeof(time));
		seen->time_ns = time.tv_sec * 1000000000ULL + time.tv_nsec;
		return true;
	}
	CHECK(errno == EAGAIN);
	return false;
}

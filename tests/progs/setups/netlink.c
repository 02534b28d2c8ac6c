// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <string.h>
#include <sys/socket.h>

#include "netlink.h"

static union {
	struct nlmsghdr header;
	char bytes[8192];
} request, reply;

static void *append(const void *data, size_t length)
{
	char *at = request.bytes + request.header.nlmsg_len;

	request.header.nlmsg_len += NLMSG_ALIGN(length);
	if (request.header.nlmsg_len > sizeof(request))
		errx(1, "a netlink request is too long");
	memset(at, 0, NLMSG_ALIGN(length));
	return length ? memcpy(at, data, length) : at;
}

void nl_begin(int type, int flags, const void *header, size_t length)
{
	request.header = (struct nlmsghdr){
		.nlmsg_len = NLMSG_HDRLEN,
		.nlmsg_type = type,
		.nlmsg_flags = NLM_F_REQUEST | flags,
	};
	append(header, length);
}

struct rtattr *nl_put(int type, const void *data, size_t length)
{
	struct rtattr header = { .rta_len = RTA_LENGTH(length), .rta_type = type };
	struct rtattr *attribute = append(&header, sizeof(header));

	append(data, length);
	return attribute;
}

void nl_u8(int type, uint8_t value)
{
	nl_put(type, &value, sizeof(value));
}

void nl_u16(int type, uint16_t value)
{
	nl_put(type, &value, sizeof(value));
}

void nl_u32(int type, uint32_t value)
{
	nl_put(type, &value, sizeof(value));
}

void nl_string(int type, const char *value)
{
	nl_put(type, value, strlen(value) + 1);
}

void nl_close(struct rtattr *outer)
{
	outer->rta_len = request.bytes + request.header.nlmsg_len - (char *)outer;
}

const struct nlmsghdr *nl_send(int fd, const char *what)
{
	const struct nlmsgerr *outcome = NLMSG_DATA(&reply.header);

	/* Every request gets exactly one answer: an echo, or else an ack. */
	if (!(request.header.nlmsg_flags & NLM_F_ECHO))
		request.header.nlmsg_flags |= NLM_F_ACK;
	if (send(fd, &request, request.header.nlmsg_len, 0) < 0 ||
	    recv(fd, &reply, sizeof(reply), 0) < 0)
		err(1, "cannot set up: %s", what);
	if (reply.header.nlmsg_type == NLMSG_ERROR && outcome->error)
		errx(1, "cannot set up: %s: %s", what, strerror(-outcome->error));
	return &reply.header;
}

const void *nl_get(const struct nlmsghdr *answer, size_t length, int type)
{
	const struct rtattr *at = (const void *)((const char *)answer + NLMSG_SPACE(length));
	int left = NLMSG_PAYLOAD(answer, length);

	for (; RTA_OK(at, left); at = RTA_NEXT(at, left))
		if (at->rta_type == type)
			return RTA_DATA(at);
	errx(1, "a netlink answer lacks attribute %d", type);
}

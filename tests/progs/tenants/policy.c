// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/genetlink.h>

#include "assertions.h"
#include "policy.h"

static char outgoing[256 << 10] __attribute__((aligned(8)));
static void (*visitor)(const struct nlattr **attrs);

struct nlmsghdr *begin_message(int type, int flags, size_t header_bytes)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(outgoing);

	message->nlmsg_type = type;
	message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	mnl_nlmsg_put_extra_header(message, header_bytes);
	return message;
}

/* A dump that is refused says so in its last message. */
static int take_end(const struct nlmsghdr *message, void *unused)
{
	errno = -*(int *)mnl_nlmsg_get_payload(message);
	return errno ? MNL_CB_ERROR : MNL_CB_STOP;
}

int send_message(int protocol, struct nlmsghdr *message, mnl_cb_t take, void *data)
{
	static char answer[32 << 10] __attribute__((aligned(8)));
	mnl_cb_t endings[] = { [NLMSG_ERROR] = take_end, [NLMSG_DONE] = take_end };
	struct mnl_socket *sock = mnl_socket_open(protocol);
	int status, error;

	CHECK(sock);
	OK(mnl_socket_setsockopt(sock, NETLINK_CAP_ACK, &(int){ 1 }, sizeof(int)));
	OK(mnl_socket_sendto(sock, message, message->nlmsg_len));
	do {
		int length = OK(mnl_socket_recvfrom(sock, answer, sizeof(answer)));

		status = mnl_cb_run2(answer, length, 0, 0, take, data, endings, NLMSG_DONE + 1);
	} while (status == MNL_CB_OK);
	error = status == MNL_CB_STOP ? 0 : errno;
	mnl_socket_close(sock);
	return error;
}

static struct nlmsghdr *begin_generic(int family, int command)
{
	struct nlmsghdr *message = begin_message(family, 0, GENL_HDRLEN);

	*(struct genlmsghdr *)mnl_nlmsg_get_payload(message) =
		(struct genlmsghdr){ .cmd = command, .version = HOMA_GENL_VERSION };
	return message;
}

static int take_family(const struct nlmsghdr *message, void *family)
{
	const struct nlattr *attr;

	mnl_attr_for_each(attr, message, GENL_HDRLEN)
		if (mnl_attr_get_type(attr) == CTRL_ATTR_FAMILY_ID)
			*(int *)family = mnl_attr_get_u16(attr);
	return MNL_CB_OK;
}

struct nlmsghdr *begin_command(int command)
{
	static int family;

	if (!family) {
		struct nlmsghdr *message = begin_generic(GENL_ID_CTRL, CTRL_CMD_GETFAMILY);

		mnl_attr_put_strz(message, CTRL_ATTR_FAMILY_NAME, HOMA_GENL_NAME);
		CHECK_EQ(send_message(NETLINK_GENERIC, message, take_family, &family), 0);
	}
	return begin_generic(family, command);
}

int send_command(struct nlmsghdr *message)
{
	return send_message(NETLINK_GENERIC, message, NULL, NULL);
}

struct nlattr *begin_tenant(struct nlmsghdr *message, const char *name)
{
	struct nlattr *nest = mnl_attr_nest_start(message, HOMA_A_TENANT);

	if (name)
		mnl_attr_put_strz(message, HOMA_TENANT_A_NAME, name);
	return nest;
}

static int take_tenant(const struct nlmsghdr *message, void *unused)
{
	const struct nlattr *nest = mnl_nlmsg_get_payload_offset(message, GENL_HDRLEN);
	const struct nlattr *attrs[HOMA_TENANT_A_MAX + 1] = {}, *attr;

	CHECK_EQ(mnl_attr_get_type(nest), HOMA_A_TENANT);
	mnl_attr_for_each_nested(attr, nest) {
		CHECK_IN(mnl_attr_get_type(attr), 1, HOMA_TENANT_A_MAX);
		attrs[mnl_attr_get_type(attr)] = attr;
	}
	visitor(attrs);
	return MNL_CB_OK;
}

int visit_tenants(void (*visit)(const struct nlattr **attrs))
{
	struct nlmsghdr *message = begin_command(HOMA_CMD_GET_TENANTS);

	message->nlmsg_flags |= NLM_F_DUMP;
	visitor = visit;
	return send_message(NETLINK_GENERIC, message, take_tenant, NULL);
}

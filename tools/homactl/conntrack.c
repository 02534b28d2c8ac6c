// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reads netfilter's table of connections, which is where NAT shows. */
#include <arpa/inet.h>
#include <homa.h>
#include <linux/netfilter/nf_conntrack_common.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_conntrack.h>

#include "conntrack.h"
#include "module.h"
#include "netlink.h"
#include "rows.h"

#define SYSCTLS "/proc/sys/net/netfilter/nf_conntrack_"

static const struct nlattr *find_attr(const void *start, size_t length, int type)
{
	const struct nlattr *attr;

	mnl_attr_for_each_payload(start, length)
		if (mnl_attr_get_type(attr) == type)
			return attr;
	return NULL;
}

static const struct nlattr *child(const struct nlattr *nest, int type)
{
	return nest ? find_attr(mnl_attr_get_payload(nest), mnl_attr_get_payload_len(nest), type) :
		      NULL;
}

static const struct nlattr *member(const struct nlmsghdr *message, int type)
{
	const char *start = mnl_nlmsg_get_payload_offset(message, sizeof(struct nfgenmsg));

	return find_attr(start, (const char *)mnl_nlmsg_get_payload_tail(message) - start, type);
}

static uint32_t number(const struct nlattr *attr)
{
	return attr ? ntohl(mnl_attr_get_u32(attr)) : 0;
}

static void set_address(json_object *row, const char *key, const struct nlattr *tuple,
			int type4, int type6)
{
	const struct nlattr *ipv4 = child(child(tuple, CTA_TUPLE_IP), type4);
	const struct nlattr *ipv6 = child(child(tuple, CTA_TUPLE_IP), type6);
	char text[INET6_ADDRSTRLEN] = "?";

	if (ipv4 || ipv6)
		inet_ntop(ipv4 ? AF_INET : AF_INET6, mnl_attr_get_payload(ipv4 ?: ipv6), text,
			  sizeof(text));
	set_text(row, key, text);
}

static int parse_connection(const struct nlmsghdr *message, void *rows)
{
	const struct nlattr *first = member(message, CTA_TUPLE_ORIG);
	const struct nlattr *reply = member(message, CTA_TUPLE_REPLY);
	const struct nlattr *protocol = child(child(first, CTA_TUPLE_PROTO), CTA_PROTO_NUM);
	long left = number(member(message, CTA_TIMEOUT)), idle;
	json_object *row;

	if (!protocol || mnl_attr_get_u8(protocol) != IPPROTO_HOMA)
		return MNL_CB_OK;
	row = add_row(rows);
	set_address(row, "from", first, CTA_IP_V4_SRC, CTA_IP_V6_SRC);
	set_address(row, "to", first, CTA_IP_V4_DST, CTA_IP_V6_DST);
	set_address(row, "reply_from", reply, CTA_IP_V4_SRC, CTA_IP_V6_SRC);
	set_address(row, "reply_to", reply, CTA_IP_V4_DST, CTA_IP_V6_DST);
	idle = read_number(SYSCTLS "generic_timeout") - left;
	set_number(row, "left", left);
	set_number(row, "idle", idle > 0 ? idle : 0);
	if (number(member(message, CTA_STATUS)) & IPS_SEEN_REPLY)
		set_number(row, "answered", 1);
	return MNL_CB_OK;
}

json_object *native_connections(void)
{
	uint32_t buffer[NETLINK_BUFFER_SIZE / 4];
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	json_object *rows = json_object_new_array();

	/* Asking would load modules on a host that tracks nothing. */
	if (!read_number(SYSCTLS "count"))
		return rows;
	request->nlmsg_type = NFNL_SUBSYS_CTNETLINK << 8 | IPCTNL_MSG_CT_GET;
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	mnl_nlmsg_put_extra_header(request, sizeof(struct nfgenmsg));
	if (!netlink_exchange(NETLINK_NETFILTER, request, parse_connection, rows))
		return rows;
	json_object_put(rows);
	return NULL;
}

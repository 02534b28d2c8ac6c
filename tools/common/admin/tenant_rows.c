// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Turns the dump of tenants into rows. */
#include <errno.h>
#include <string.h>
#include <linux/genetlink.h>
#include <linux/homa_netlink.h>

#include "netlink.h"
#include "rows.h"
#include "tenant_rows.h"
#include "terms.h"

/* These keys appear in the output of -j, so scripts depend on them. */
static const char * const keys[HOMA_TENANT_A_MAX + 1] = {
	[HOMA_TENANT_A_NAME]		= "name",
	[HOMA_TENANT_A_CGROUP]		= "cgroup",
	[HOMA_TENANT_A_NETNS_NAME]	= "netns",
	[HOMA_TENANT_A_WEIGHT]		= "weight",
	[HOMA_TENANT_A_RATE]		= "rate_bits_per_second",
	[HOMA_TENANT_A_LOW_PRIORITY]	= "low_priority",
	[HOMA_TENANT_A_HIGH_PRIORITY]	= "high_priority",
	[HOMA_TENANT_A_PERIOD_US]	= "period_us",
	[HOMA_TENANT_A_SOCKETS]		= "sockets",
	[HOMA_TENANT_A_SENT_BYTES]	= "sent_bytes",
	[HOMA_TENANT_A_RECEIVED_BYTES]	= "received_bytes",
	[HOMA_TENANT_A_CLIENT_RPCS]	= "client_rpcs",
	[HOMA_TENANT_A_SERVER_RPCS]	= "server_rpcs",
	[HOMA_TENANT_A_SEND_WAIT_NS]	= "send_wait_ns",
	[HOMA_TENANT_A_RECEIVE_WAIT_NS]	= "receive_wait_ns",
};

/* @attr is NULL if the kernel left it out. */
static void set_field(json_object *row, int type, const struct nlattr *attr)
{
	size_t length = attr ? mnl_attr_get_payload_len(attr) : 0;
	uint64_t number = attr ? attr_number(attr) : 0;

	switch (type) {
	case HOMA_TENANT_A_NAME:
	case HOMA_TENANT_A_CGROUP:
	case HOMA_TENANT_A_NETNS_NAME:
		if (attr)
			set_text(row, keys[type], make_utf8(strdupa(mnl_attr_get_str(attr))));
		break;
	case HOMA_TENANT_A_NETNS_COOKIE:
		if (attr && !number)
			json_object_object_add(row, "netns_missing", json_object_new_boolean(true));
		break;
	case HOMA_TENANT_A_RATE:
		set_number(row, keys[type], number > UINT64_MAX / 8 ? UINT64_MAX : number * 8);
		break;
	case HOMA_TENANT_A_WINDOWS:
		set_windows(row, attr ? mnl_attr_get_payload(attr) : NULL,
			    length / sizeof(struct homa_time_window));
		break;
	case HOMA_TENANT_A_PATHS:
		set_paths(row, number);
		break;
	default:
		if (keys[type])
			set_number(row, keys[type], number);
	}
}

static void parse_tenant(const struct nlattr *nest, json_object *row)
{
	const struct nlattr *attrs[HOMA_TENANT_A_MAX + 1] = {}, *attr;

	mnl_attr_for_each_nested(attr, nest)
		if (mnl_attr_get_type(attr) <= HOMA_TENANT_A_MAX)
			attrs[mnl_attr_get_type(attr)] = attr;
	for (int type = 0; type <= HOMA_TENANT_A_MAX; type++)
		set_field(row, type, attrs[type]);
}

static int parse_message(const struct nlmsghdr *message, void *rows)
{
	const struct nlattr *attr;

	mnl_attr_for_each(attr, message, GENL_HDRLEN)
		if (mnl_attr_get_type(attr) == HOMA_A_TENANT)
			parse_tenant(attr, add_row(rows));
	return MNL_CB_OK;
}

static int compare_names(const void *left, const void *right)
{
	return strverscmp(get_text(*(json_object *const *)left, "name"),
			  get_text(*(json_object *const *)right, "name"));
}

/* A dump may repeat rows if the policy changes meanwhile, and Prometheus would refuse those. */
static json_object *sort_distinct(json_object *rows)
{
	json_object *distinct = json_object_new_array(), *last = NULL, *row;

	json_object_array_sort(rows, compare_names);
	for_each_row(row, rows) {
		if (!text_is(last, "name", get_text(row, "name")))
			json_object_array_add(distinct, json_object_get(row));
		last = row;
	}
	return distinct;
}

json_object *tenant_rows(void)
{
	json_object *rows, *result = NULL;
	int error, tries = 10;

	/* EINTR is how the kernel says that it did change. */
	do {
		rows = json_object_new_array();
		error = netlink_try_dump(HOMA_CMD_GET_TENANTS, parse_message, rows);
		if (!error)
			result = sort_distinct(rows);
		json_object_put(rows);
	} while (error == EINTR && --tries);
	errno = error;
	return result;
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Turns the module's netlink dumps into rows. */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <libmnl/libmnl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <linux/genetlink.h>
#include <linux/homa_netlink.h>

#include "cli.h"
#include "module.h"
#include "netlink.h"
#include "rows.h"

/* These keys appear in the output of -j, so scripts depend on them. */
static const char * const keys[HOMA_A_MAX + 1] = {
	[HOMA_A_FAMILY]		= "family",
	[HOMA_A_LOCAL_ADDR]	= "local_address",
	[HOMA_A_LOCAL_PORT]	= "local_port",
	[HOMA_A_INODE]		= "inode",
	[HOMA_A_UID]		= "uid",
	[HOMA_A_SERVER]		= "role",
	[HOMA_A_POOL_BYTES]	= "pool_bytes",
	[HOMA_A_POOL_FREE]	= "pool_free",
	[HOMA_A_POOL_WAITERS]	= "pool_waiters",
	[HOMA_A_SEND_BYTES]	= "send_bytes",
	[HOMA_A_SEND_LIMIT]	= "send_limit",
	[HOMA_A_RPCS]		= "rpcs",
	[HOMA_A_PEER_ADDR]	= "peer_address",
	[HOMA_A_PEER_PORT]	= "peer_port",
	[HOMA_A_ID]		= "id",
	[HOMA_A_WAITING_FOR]	= "waiting_for",
	[HOMA_A_AGE_US]		= "age_us",
	[HOMA_A_TX_LENGTH]	= "tx_length",
	[HOMA_A_TX_SENT]	= "tx_sent",
	[HOMA_A_TX_GRANTED]	= "tx_granted",
	[HOMA_A_RX_LENGTH]	= "rx_length",
	[HOMA_A_RX_RECEIVED]	= "rx_received",
	[HOMA_A_RX_GRANTED]	= "rx_granted",
	[HOMA_A_RTT_NS]		= "rtt_ns",
	[HOMA_A_VERSION]	= "version",
	[HOMA_A_IDLE_MS]	= "idle_ms",
	[HOMA_A_NAME]		= "name",
	[HOMA_A_VALUE]		= "value",
	[HOMA_A_SENT_BYTES]	= "sent_bytes",
	[HOMA_A_RECEIVED_BYTES]	= "received_bytes",
	[HOMA_A_RESENT_BYTES]	= "resent_bytes",
	[HOMA_A_REPAIRED_BYTES]	= "repaired_bytes",
	[HOMA_A_DRAINING]	= "draining",
	[HOMA_A_PATH_MTU]	= "path_mtu",
	[HOMA_A_TRANSLATED]	= "translated",
	[HOMA_A_BUCKETS]	= "buckets",
};

static const char * const wait_reasons[] = {
	[HOMA_WAIT_LINK]	= "link",
	[HOMA_WAIT_GRANT]	= "grant",
	[HOMA_WAIT_RESPONSE]	= "response",
	[HOMA_WAIT_DATA]	= "data",
	[HOMA_WAIT_SCHEDULER]	= "scheduler",
	[HOMA_WAIT_POOL]	= "pool",
	[HOMA_WAIT_READ]	= "read",
	[HOMA_WAIT_REPLY]	= "reply",
	[HOMA_WAIT_ACK]		= "ack",
};

static uint16_t family_id;

uint64_t attr_number(const struct nlattr *attr)
{
	switch (mnl_attr_get_payload_len(attr)) {
	case sizeof(uint8_t):
		return mnl_attr_get_u8(attr);
	case sizeof(uint16_t):
		return mnl_attr_get_u16(attr);
	case sizeof(uint32_t):
		return mnl_attr_get_u32(attr);
	case sizeof(uint64_t):
		return mnl_attr_get_u64(attr);
	default:
		return 0;
	}
}

/* Returns the attribute as text, or NULL if it is a plain number. */
static const char *attr_text(const struct nlattr *attr,
			     char text[ADDR_TEXT_SIZE])
{
	union homa_addr addr = { .in6.sin6_family = AF_INET6 };
	uint64_t number = attr_number(attr);

	switch (mnl_attr_get_type(attr)) {
	case HOMA_A_LOCAL_ADDR:
	case HOMA_A_PEER_ADDR:
		memcpy(&addr.in6.sin6_addr, mnl_attr_get_payload(attr),
		       sizeof(addr.in6.sin6_addr));
		if (IN6_IS_ADDR_UNSPECIFIED(&addr.in6.sin6_addr))
			return "*";
		return addr_text(&addr, text);
	case HOMA_A_ID:
		/*
		 * Show the client's id on both sides, as traces do. It is text
		 * because JSON readers would round so large a number.
		 */
		snprintf(text, ADDR_TEXT_SIZE, "%" PRIu64, number & ~UINT64_C(1));
		return text;
	case HOMA_A_FAMILY:
		return number == AF_INET6 ? "inet6" : "inet";
	case HOMA_A_SERVER:
		return "server";
	case HOMA_A_WAITING_FOR:
		return number < ARRAY_SIZE(wait_reasons) ? wait_reasons[number] :
							   "unknown";
	case HOMA_A_NAME:
		return mnl_attr_get_str(attr);
	default:
		return NULL;
	}
}

static json_object *attr_numbers(const struct nlattr *attr)
{
	json_object *numbers = json_object_new_array();
	const char *payload = mnl_attr_get_payload(attr);
	uint64_t number;

	for (size_t i = 0; i < mnl_attr_get_payload_len(attr) / sizeof(number); i++) {
		memcpy(&number, payload + i * sizeof(number), sizeof(number));
		json_object_array_add(numbers, json_object_new_uint64(number));
	}
	return numbers;
}

static int parse_field(const struct nlattr *attr, void *row)
{
	uint16_t type = mnl_attr_get_type(attr);
	char buffer[ADDR_TEXT_SIZE];
	const char *text;

	if (type > HOMA_A_MAX || !keys[type])
		return MNL_CB_OK;
	text = attr_text(attr, buffer);
	if (text)
		set_text(row, keys[type], text);
	else if (type == HOMA_A_BUCKETS)
		json_object_object_add(row, keys[type], attr_numbers(attr));
	else if (!mnl_attr_get_payload_len(attr))
		json_object_object_add(row, keys[type], json_object_new_boolean(true));
	else
		set_number(row, keys[type], attr_number(attr));
	return MNL_CB_OK;
}

static int parse_row(const struct nlmsghdr *message, void *rows)
{
	json_object *row = add_row(rows);

	mnl_attr_parse(message, GENL_HDRLEN, parse_field, row);
	if (get_text(row, "local_port") && !get_text(row, "role"))
		set_text(row, "role", "client");
	return MNL_CB_OK;
}

static int parse_family_id(const struct nlattr *attr, void *unused)
{
	if (mnl_attr_get_type(attr) == CTRL_ATTR_FAMILY_ID)
		family_id = mnl_attr_get_u16(attr);
	return MNL_CB_OK;
}

static int parse_family(const struct nlmsghdr *message, void *unused)
{
	return mnl_attr_parse(message, GENL_HDRLEN, parse_family_id, NULL);
}

static struct nlmsghdr *start_request(void *buffer, uint16_t family,
				      uint8_t command, uint16_t flags)
{
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *genl = mnl_nlmsg_put_extra_header(request, GENL_HDRLEN);

	request->nlmsg_type = family;
	request->nlmsg_flags = NLM_F_REQUEST | flags;
	genl->cmd = command;
	genl->version = HOMA_GENL_VERSION;
	return request;
}

/* An ack starts with an errno. So does the end of a dump, but libmnl would ignore that one. */
static int parse_end(const struct nlmsghdr *message, void *unused)
{
	const int *error = mnl_nlmsg_get_payload(message);

	errno = mnl_nlmsg_get_payload_len(message) >= sizeof(*error) ? abs(*error) : 0;
	return errno ? MNL_CB_ERROR : MNL_CB_STOP;
}

/* A netlink socket stays in the namespace where it was made, so each request has its own. */
int netlink_exchange(int bus, struct nlmsghdr *request, mnl_cb_t parse, void *data)
{
	static mnl_cb_t ends[] = { [NLMSG_ERROR] = parse_end, [NLMSG_DONE] = parse_end };
	struct mnl_socket *netlink = mnl_socket_open2(bus, SOCK_CLOEXEC);
	ssize_t result;
	int error;

	if (!netlink)
		return errno;
	result = mnl_socket_sendto(netlink, request, request->nlmsg_len);
	while (result > 0) {
		result = mnl_socket_recvfrom(netlink, request, NETLINK_BUFFER_SIZE);
		if (result > 0)
			result = mnl_cb_run2(request, result, 0, 0, parse, data, ends,
					     ARRAY_SIZE(ends));
	}
	error = result ? errno : 0;
	mnl_socket_close(netlink);
	return error;
}

/* Asking for the netlink family makes the kernel load the module, if it can. */
bool netlink_open(void)
{
	uint32_t buffer[NETLINK_BUFFER_SIZE / 4];
	struct nlmsghdr *request;

	if (family_id)
		return true;
	request = start_request(buffer, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, NLM_F_ACK);
	mnl_attr_put_strz(request, CTRL_ATTR_FAMILY_NAME, HOMA_GENL_NAME);
	errno = netlink_exchange(NETLINK_GENERIC, request, parse_family, NULL);
	if (errno && errno != ENOENT)
		err(EXIT_FAILURE, "cannot ask the kernel about Homa");
	return family_id;
}

static uint16_t need_family(void)
{
	if (!netlink_open())
		errx(EXIT_FAILURE, "%s", why_no_module());
	return family_id;
}

struct nlmsghdr *netlink_start_change(void *buffer, uint8_t command)
{
	return start_request(buffer, 0, command, NLM_F_ACK);
}

static int parse_refusal(const struct nlattr *attr, void *data)
{
	struct refusal *refusal = data;

	if (mnl_attr_get_type(attr) == NLMSGERR_ATTR_MSG)
		snprintf(refusal->reason, sizeof(refusal->reason), "%s", mnl_attr_get_str(attr));
	else if (mnl_attr_get_type(attr) == NLMSGERR_ATTR_OFFS ||
		 mnl_attr_get_type(attr) == NLMSGERR_ATTR_MISS_NEST)
		refusal->offset = mnl_attr_get_u32(attr);
	return MNL_CB_OK;
}

static int send_change(struct mnl_socket *netlink, struct nlmsghdr *request,
		       struct refusal *refusal)
{
	int on = 1, room = request->nlmsg_len + NETLINK_BUFFER_SIZE;
	uint32_t buffer[NETLINK_BUFFER_SIZE / 4];
	struct nlmsghdr *answer = (void *)buffer;
	const struct nlmsgerr *ack = NLMSG_DATA(answer);

	/* A message must fit the send buffer. Whoever may not enlarge that may change nothing. */
	if (setsockopt(mnl_socket_get_fd(netlink), SOL_SOCKET, SO_SNDBUFFORCE, &room, sizeof(room)))
		return errno;
	/* A capped ack does not repeat the request. */
	if (mnl_socket_setsockopt(netlink, NETLINK_CAP_ACK, &on, sizeof(on)) ||
	    mnl_socket_setsockopt(netlink, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    mnl_socket_sendto(netlink, request, request->nlmsg_len) < 0 ||
	    mnl_socket_recvfrom(netlink, answer, sizeof(buffer)) < 0)
		return errno;
	if (answer->nlmsg_type != NLMSG_ERROR)
		return EPROTO;
	mnl_attr_parse(answer, sizeof(*ack), parse_refusal, refusal);
	return -ack->error;
}

int netlink_change(struct nlmsghdr *request, struct refusal *refusal)
{
	struct mnl_socket *netlink;
	int error;

	*refusal = (struct refusal) {};
	request->nlmsg_type = need_family();
	netlink = mnl_socket_open2(NETLINK_GENERIC, SOCK_CLOEXEC);
	if (!netlink)
		return errno;
	error = send_change(netlink, request, refusal);
	mnl_socket_close(netlink);
	return error;
}

int netlink_try_dump(uint8_t command, mnl_cb_t parse, void *data)
{
	uint32_t buffer[NETLINK_BUFFER_SIZE / 4];

	return netlink_exchange(NETLINK_GENERIC,
				start_request(buffer, need_family(), command, NLM_F_DUMP),
				parse, data);
}

/* Returns false if the answer is hidden from us. */
static bool dump(uint8_t command, mnl_cb_t parse, void *data)
{
	errno = netlink_try_dump(command, parse, data);
	if (errno && errno != EOPNOTSUPP && errno != EPERM)
		err(EXIT_FAILURE, "cannot read Homa's state");
	return errno != EPERM;
}

json_object *netlink_dump(uint8_t command)
{
	json_object *rows = json_object_new_array();

	if (dump(command, parse_row, rows))
		return rows;
	json_object_put(rows);
	return NULL;
}

struct choice {
	const char * const *names;
	uint64_t *values;
};

static int parse_counter(const struct nlmsghdr *message, void *data)
{
	const struct choice *choice = data;
	const struct nlattr *attr, *value = NULL;
	const char *name = "";

	mnl_attr_for_each(attr, message, GENL_HDRLEN) {
		if (mnl_attr_get_type(attr) == HOMA_A_NAME)
			name = mnl_attr_get_str(attr);
		else if (mnl_attr_get_type(attr) == HOMA_A_VALUE)
			value = attr;
	}
	for (int i = 0; value && choice->names[i]; i++)
		if (!strcmp(name, choice->names[i]))
			choice->values[i] = attr_number(value);
	return MNL_CB_OK;
}

void netlink_counters(const char * const *names, uint64_t *values)
{
	dump(HOMA_CMD_GET_COUNTERS, parse_counter, &(struct choice) { names, values });
}

/* Those came in one release with the histograms, which are all that shows from outside. */
bool module_adapts(void)
{
	json_object *rows = netlink_dump(HOMA_CMD_GET_HISTOGRAMS);
	bool adapts = !rows || count_rows(rows);	/* hiding came later still */

	json_object_put(rows);
	return adapts;
}

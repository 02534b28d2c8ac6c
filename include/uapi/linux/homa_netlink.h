/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause */
/*
 * Homa's generic netlink family. Its GET commands are dumps, with one message
 * for each object. All but the tenants' are of the caller's network namespace.
 */
#ifndef _UAPI_LINUX_HOMA_NETLINK_H
#define _UAPI_LINUX_HOMA_NETLINK_H

#include <linux/types.h>

#define HOMA_GENL_NAME		"homa"
#define HOMA_GENL_VERSION	1

enum {
	HOMA_CMD_UNSPEC,
	HOMA_CMD_GET_SOCKETS,
	HOMA_CMD_GET_RPCS,
	HOMA_CMD_GET_PEERS,
	HOMA_CMD_GET_COUNTERS,
	HOMA_CMD_GET_HISTOGRAMS,

	/* These need CAP_NET_ADMIN in the host's user and network namespaces. */
	HOMA_CMD_GET_TENANTS,	/* each message has one HOMA_A_TENANT */
	HOMA_CMD_SET_TENANTS,	/* any number of those; all take effect, or none */
	HOMA_CMD_DEL_TENANT,	/* HOMA_A_NAME */
};

/* Addresses are struct in6_addr, with IPv4 mapped. Ports are in host order. */
enum {
	HOMA_A_UNSPEC,
	HOMA_A_PAD,

	/* Sockets; RPCs carry LOCAL_ADDR, LOCAL_PORT and INODE too */
	HOMA_A_FAMILY,		/* u8 */
	HOMA_A_LOCAL_ADDR,	/* unspecified: any */
	HOMA_A_LOCAL_PORT,	/* u16 */
	HOMA_A_INODE,		/* u64 */
	HOMA_A_UID,		/* u32 */
	HOMA_A_SERVER,		/* flag: accepts requests; in an RPC, serves it */
	HOMA_A_POOL_BYTES,	/* u64; 0: no pool */
	HOMA_A_POOL_FREE,	/* u64 */
	HOMA_A_POOL_WAITERS,	/* u32: messages that wait for pool space */
	HOMA_A_SEND_BYTES,	/* u32: send memory in use */
	HOMA_A_SEND_LIMIT,	/* u32 */
	HOMA_A_RPCS,		/* u32 */

	/* RPCs; peers carry PEER_ADDR too */
	HOMA_A_PEER_ADDR,
	HOMA_A_PEER_PORT,	/* u16 */
	HOMA_A_ID,		/* u64; only for the owner and CAP_NET_ADMIN */
	HOMA_A_WAITING_FOR,	/* u8: enum homa_wait_reason */
	HOMA_A_AGE_US,		/* u64 */
	HOMA_A_TX_LENGTH,	/* u32; TX_* are absent until there is a message */
	HOMA_A_TX_SENT,		/* u32 */
	HOMA_A_TX_GRANTED,	/* u32 */
	HOMA_A_RX_LENGTH,	/* u32; RX_* likewise */
	HOMA_A_RX_RECEIVED,	/* u32 */
	HOMA_A_RX_GRANTED,	/* u32 */

	/* Peers */
	HOMA_A_RTT_NS,		/* u32: the network's round trip; absent: unknown */
	HOMA_A_VERSION,		/* u8: of its extensions, 0: none; absent: unheard */
	HOMA_A_IDLE_MS,		/* u32 */

	/* Counters */
	HOMA_A_NAME,		/* string, as in /proc/net/homa_metrics */
	HOMA_A_VALUE,		/* u64, summed over CPUs */

	/* Sockets and peers: payload bytes, as u64 */
	HOMA_A_SENT_BYTES,	/* of the messages that were begun */
	HOMA_A_RECEIVED_BYTES,	/* of those that were read */
	HOMA_A_RESENT_BYTES,	/* that we had to send again */
	HOMA_A_REPAIRED_BYTES,	/* that came only when they were sent again */

	HOMA_A_DRAINING,	/* flag, for a socket */
	HOMA_A_PATH_MTU,	/* u32, for a peer: a size that was found without ICMP */
	HOMA_A_TRANSLATED,	/* flag: we call the peer in the way that NAT and firewalls need */

	/* Histograms. They have NAME too, and the sum of their times in VALUE, in ns. */
	HOMA_A_BUCKETS,		/* u64[]: N counts times below 1024 << N ns; the last, the rest */

	/* Tenants */
	HOMA_A_TENANT,		/* nested: HOMA_TENANT_A_* */
	HOMA_A_REPLACE,		/* flag: these tenants are the whole policy */

	__HOMA_A_MAX,
};

#define HOMA_A_MAX (__HOMA_A_MAX - 1)

#define HOMA_MAX_TENANTS	4096
#define HOMA_MAX_TENANT_NAME	63		/* of letters, digits, '.', '-' and '_' */
#define HOMA_MAX_TENANT_PLACE	1023		/* bytes in CGROUP or NETNS_NAME */
#define HOMA_MAX_CGROUP_DEPTH	16
#define HOMA_MAX_WEIGHT		10000
#define HOMA_MIN_RATE		1000
#define HOMA_MIN_PERIOD_US	100
#define HOMA_MAX_PERIOD_US	10000000
#define HOMA_MAX_WINDOWS	8
#define HOMA_FIRST_PATH		49152		/* a UDP source port, and an IPv6 flow label */
#define HOMA_NUM_PATHS		64

/* Periods begin at the Unix epoch. Windows are in order, and neither empty nor overlapping. */
struct homa_time_window {
	__u32 start_us;
	__u32 end_us;
};

/* A new tenant needs CGROUP or NETNS_COOKIE, and no two may have the same. What is left out
 * keeps its value, or takes the default if the tenant is new or HOMA_A_REPLACE is given.
 * The extended ack of a refusal has the reason, and points into the tenant at fault.
 */
enum {
	HOMA_TENANT_A_UNSPEC,
	HOMA_TENANT_A_PAD,
	HOMA_TENANT_A_NAME,		/* string */
	HOMA_TENANT_A_CGROUP,		/* string: "/" or "/a/b" in cgroup v2; it need not exist */
	HOMA_TENANT_A_NETNS_COOKIE,	/* u64: from SO_NETNS_COOKIE; 0 matches nothing */
	HOMA_TENANT_A_NETNS_NAME,	/* string: kept with that, for people to read */
	HOMA_TENANT_A_WEIGHT,		/* u32; default 1 */
	HOMA_TENANT_A_RATE,		/* u64: bytes a second, each way; default 0: no cap */
	HOMA_TENANT_A_LOW_PRIORITY,	/* u8; default 0 */
	HOMA_TENANT_A_HIGH_PRIORITY,	/* u8; default 7 */
	HOMA_TENANT_A_PERIOD_US,	/* u32; 0, the default, if and only if there is no window */
	HOMA_TENANT_A_WINDOWS,		/* struct homa_time_window[] */
	HOMA_TENANT_A_PATHS,		/* u64: bit N is HOMA_FIRST_PATH + N; default 0: any */

	/* Only in dumps, as u64. Bytes are payload, and leave out loopback. */
	HOMA_TENANT_A_SOCKETS,		/* at present */
	HOMA_TENANT_A_SENT_BYTES,	/* with those that were sent again */
	HOMA_TENANT_A_RECEIVED_BYTES,	/* likewise */
	HOMA_TENANT_A_CLIENT_RPCS,
	HOMA_TENANT_A_SERVER_RPCS,
	HOMA_TENANT_A_SEND_WAIT_NS,	/* HOMA_WAIT_LINK, summed over its messages */
	HOMA_TENANT_A_RECEIVE_WAIT_NS,	/* HOMA_WAIT_SCHEDULER, likewise */

	__HOMA_TENANT_A_MAX,
};

#define HOMA_TENANT_A_MAX (__HOMA_TENANT_A_MAX - 1)

enum homa_wait_reason {
	HOMA_WAIT_LINK,		/* its turn to transmit */
	HOMA_WAIT_GRANT,	/* a grant from the peer */
	HOMA_WAIT_RESPONSE,	/* the first packet of the response */
	HOMA_WAIT_DATA,		/* bytes that the peer may send */
	HOMA_WAIT_SCHEDULER,	/* its turn to be granted */
	HOMA_WAIT_POOL,		/* space in the buffer pool */
	HOMA_WAIT_READ,		/* the application's recvmsg() */
	HOMA_WAIT_REPLY,	/* the application's reply */
	HOMA_WAIT_ACK,		/* the client's acknowledgment */
};

#endif /* _UAPI_LINUX_HOMA_NETLINK_H */

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What Homa keeps for each network namespace, which acts as a separate host. */
#ifndef _HOMA_NAMESPACE_H
#define _HOMA_NAMESPACE_H

#include <linux/hashtable.h>
#include <linux/netfilter.h>
#include <linux/rhashtable-types.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>
#include <net/netns/generic.h>

#include "../policy/once.h"

/* See Documentation/settings.md. Written under homa_net.config_lock. */
struct homa_settings {
	int link_mbps;
	int unsched_bytes;
	int window;
	int max_incoming;
	int max_gso_size;
	int num_priorities;
	int priority_map[HOMA_PRIORITIES];
	int unsched_cutoffs[HOMA_PRIORITIES];
	int poll_usecs;
	int timeout_ticks;
	int wmem_max;
	int require_checksum;
	int udp_port;
	int spray;
	int generation;		/* counts writes */
};

#define homa_setting(hn, name) READ_ONCE((hn)->settings.name)

struct homa_udp_port {
	struct socket *sock;
	u16 number;		/* 0 while it is closed; read without a lock */
};

#define HOMA_RPC_TABLES	16
#define HOMA_MAX_LINEAGE 8

/* Sockets pin their namespace, so this outlives them and their RPCs. */
struct homa_net {
	struct net *net;
	u64 serial;			/* an older namespace has a lower one */
	struct homa_metrics __percpu *metrics;
	struct homa_settings settings;
	struct homa_udp_port server_port;	/* udp_port, once it is needed */
	struct homa_udp_port client_port;	/* see rpc/way.h */

	DECLARE_HASHTABLE(links, 8);	/* by ifindex; changed under RTNL */

	struct xarray ports;		/* of struct homa_port */
	struct mutex ports_lock;	/* for changing those, and sockets' names */
	u32 next_port;

	struct rhashtable peers;
	spinlock_t peers_lock;		/* for changing @peers, and the next 4 */
	struct list_head peer_list;
	u32 num_peers;
	u32 peers_created;
	struct homa_once_host once;
	struct delayed_work peers_work;	/* forgets idle peers */

	struct mutex config_lock;	/* for the settings, the UDP ports and the next 2 */
	unsigned long own_settings;	/* those that no longer follow the host's */
	bool used;			/* it has had a socket */
	struct ctl_table_header *sysctls;
	struct list_head heir_node;

	/* The cookies of the namespaces that it was made from, outermost first, but the host's */
	u64 lineage[HOMA_MAX_LINEAGE];

	struct {			/* under homa_policy_lock; see homa_policy_note_use() */
		u64 policy;
		u64 tenant;
		bool mixed;
	} use;

	struct {			/* see net/relay.h */
		struct nf_hook_ops hook;
		struct work_struct work;
		int wanted;
		bool hooked;
	} relay;

	/* There are several, so that CPUs serving different peers seldom share a table. Each
	 * ends in its count, which must not share a line with the start of the next.
	 */
	struct {
		struct rhashtable table ____cacheline_aligned_in_smp;
	} rpcs[HOMA_RPC_TABLES];
};

extern unsigned int homa_net_id;

static inline struct homa_net *homa_net(const struct net *net)
{
	return net_generic(net, homa_net_id);
}

void homa_net_trace_lineage(struct homa_net *hn, bool is_new);

static inline u8 homa_top_priority(const struct homa_net *hn)
{
	return homa_setting(hn, num_priorities) - 1;
}

/* Returns how long a peer may be silent. */
static inline u64 homa_patience(const struct homa_net *hn)
{
	return (u64)(homa_setting(hn, timeout_ticks) ?: HOMA_PATIENCE_MS) *
	       NSEC_PER_MSEC;
}

/* Returns the configured link rate, in bytes per millisecond, or 0. */
static inline u32 homa_fixed_rate(const struct homa_net *hn)
{
	return homa_setting(hn, link_mbps) * 125;
}

#endif /* _HOMA_NAMESPACE_H */

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <linux/ethtool.h>
#include <linux/if_bonding.h>
#include <linux/if_tunnel.h>
#include <linux/ip6_tunnel.h>
#include <linux/pkt_sched.h>
#include <linux/sockios.h>
#include <linux/veth.h>

#include "device.h"
#include "netlink.h"

#define MAX_FEATURE_BITS	256
#define VXLAN_PORT		4789

/* Older headers lack TCA_NETEM_PRNG_SEED, and older kernels ignore it. */
#define NETEM_SEED		14

static int feature_bit[NUM_FEATURES], feature_words;
static int last_index = 100;

static void ethtool(int fd, int index, void *command)
{
	struct ifreq request = { .ifr_ifindex = index };

	if (ioctl(fd, SIOCGIFNAME, &request))
		err(1, "cannot set up: device %d", index);
	request.ifr_data = command;
	if (ioctl(fd, SIOCETHTOOL, &request) < 0)
		err(1, "cannot set up: the features of %s", request.ifr_name);
}

/* Only the names of features are fixed, so ask loopback for their numbers. */
void device_prepare(void)
{
	struct ethtool_gstrings *names = calloc(MAX_FEATURE_BITS + 1, ETH_GSTRING_LEN);
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	if (!names || fd < 0)
		err(1, "cannot list the features");
	names->cmd = ETHTOOL_GSTRINGS;
	names->string_set = ETH_SS_FEATURES;
	ethtool(fd, 1, names);
	feature_words = (names->len + 31) / 32;
	for (int i = 0; i < NUM_FEATURES; i++) {
		unsigned int bit = 0;

		while (strncmp((char *)names->data + bit * ETH_GSTRING_LEN, features[i],
			       ETH_GSTRING_LEN))
			if (++bit == names->len)
				errx(1, "the kernel has no feature %s", features[i]);
		feature_bit[i] = bit;
	}
	free(names);
	close(fd);
}

/* The kernel ignores wishes for features that a device cannot change. */
void device_offloads(const struct link *link, const struct device *device)
{
	union {
		struct ethtool_sfeatures set;
		char room[MAX_FEATURE_BITS];
	} command;

	if (!(device->on | device->off))
		return;
	memset(&command, 0, sizeof(command));
	command.set.cmd = ETHTOOL_SFEATURES;
	command.set.size = feature_words;
	for (int i = 0; i < NUM_FEATURES; i++) {
		struct ethtool_set_features_block *word;
		uint32_t bit = 1U << feature_bit[i] % 32;

		word = &command.set.features[feature_bit[i] / 32];
		if ((device->on | device->off) & 1U << i)
			word->valid |= bit;
		if (device->on & 1U << i)
			word->requested |= bit;
	}
	ethtool(link->node->netlink, link->index, &command);
}

/* Addresses differ in two bits, so that one flip cannot mislead a bridge. */
static void choose_mac(struct link *link)
{
	const uint8_t mac[] = { 2, 0, 0, 0, link->index, link->index };

	memcpy(link->mac, mac, sizeof(mac));
}

static void put_basics(const struct link *link, enum kind kind, int mtu)
{
	char name[IFNAMSIZ];

	snprintf(name, sizeof(name), "%s%d", kinds[kind], link->index);
	nl_string(IFLA_IFNAME, name);
	nl_u32(IFLA_MTU, mtu);
	if (kind < IPIP)
		nl_put(IFLA_ADDRESS, link->mac, sizeof(link->mac));
}

void device_cable(struct link *a, struct link *b, int mtu)
{
	struct ifinfomsg header = { .ifi_index = ++last_index };
	struct ifinfomsg other = { .ifi_index = ++last_index };
	struct rtattr *info, *data, *peer;

	a->index = header.ifi_index;
	b->index = other.ifi_index;
	choose_mac(a);
	choose_mac(b);
	nl_begin(RTM_NEWLINK, NL_CREATE, &header, sizeof(header));
	put_basics(a, VETH, mtu);
	info = nl_put(IFLA_LINKINFO, NULL, 0);
	nl_string(IFLA_INFO_KIND, kinds[VETH]);
	data = nl_put(IFLA_INFO_DATA, NULL, 0);
	peer = nl_put(VETH_INFO_PEER, &other, sizeof(other));
	put_basics(b, VETH, mtu);
	nl_u32(IFLA_NET_NS_FD, b->node->namespace);
	nl_close(peer);
	nl_close(data);
	nl_close(info);
	nl_send(a->node->netlink, kinds[VETH]);
}

static void put_vxlan(const struct level *level, const struct address *tunnel)
{
	size_t length = address_length(tunnel);
	bool ipv4 = tunnel->family == AF_INET;

	/* No other tunnel runs on this subnet, so its number serves as the id. */
	nl_u32(IFLA_VXLAN_ID, tunnel->bytes[1] << 8 | tunnel->bytes[2]);
	nl_u16(IFLA_VXLAN_PORT, htons(VXLAN_PORT + level->variant));
	nl_put(ipv4 ? IFLA_VXLAN_LOCAL : IFLA_VXLAN_LOCAL6, tunnel[0].bytes, length);
	nl_put(ipv4 ? IFLA_VXLAN_GROUP : IFLA_VXLAN_GROUP6, tunnel[1].bytes, length);
	nl_u8(IFLA_VXLAN_LEARNING, 0);
	if (ipv4) {
		nl_u8(IFLA_VXLAN_UDP_CSUM, level->variant);
	} else {
		nl_u8(IFLA_VXLAN_UDP_ZERO_CSUM6_TX, !level->variant);
		nl_u8(IFLA_VXLAN_UDP_ZERO_CSUM6_RX, !level->variant);
	}
}

static void put_options(enum kind kind, const struct level *level,
			const struct address *tunnel)
{
	switch (kind) {
	case BRIDGE:
		nl_u8(IFLA_BR_MCAST_SNOOPING, 0);
		break;
	case BOND:
		nl_u8(IFLA_BOND_MODE, level->variant ? BOND_MODE_XOR : BOND_MODE_ACTIVEBACKUP);
		break;
	case MACVLAN:
		nl_u32(IFLA_MACVLAN_MODE, level->variant ? MACVLAN_MODE_BRIDGE : MACVLAN_MODE_VEPA);
		break;
	case VLAN:
		nl_u16(IFLA_VLAN_ID, 7);
		nl_u16(IFLA_VLAN_PROTOCOL, htons(level->variant ? ETH_P_8021AD : ETH_P_8021Q));
		break;
	case VXLAN:
		put_vxlan(level, tunnel);
		break;
	case IP6TNL:
		nl_u8(IFLA_IPTUN_ENCAP_LIMIT, 4);
		nl_u32(IFLA_IPTUN_FLAGS, level->variant ? 0 : IP6_TNL_F_IGN_ENCAP_LIMIT);
		/* fallthrough */
	default:
		nl_u8(IFLA_IPTUN_TTL, 64);
		nl_put(IFLA_IPTUN_LOCAL, tunnel[0].bytes, address_length(tunnel));
		nl_put(IFLA_IPTUN_REMOTE, tunnel[1].bytes, address_length(tunnel));
	}
}

struct link device_stack(const struct link *lower, enum kind kind,
			 const struct level *level, const struct address *tunnel)
{
	struct ifinfomsg header = { .ifi_index = ++last_index };
	struct link link = *lower;
	struct rtattr *info, *data;

	/* A bond takes only a device that is down, and brings it up itself. */
	if (kind != BOND)
		device_up(lower);
	link.index = header.ifi_index;
	if (kind == MACVLAN || kind == VXLAN)
		choose_mac(&link);
	nl_begin(RTM_NEWLINK, NL_CREATE, &header, sizeof(header));
	put_basics(&link, kind, level->mtu);
	if (kind == MACVLAN || kind == VLAN)
		nl_u32(IFLA_LINK, lower->index);
	info = nl_put(IFLA_LINKINFO, NULL, 0);
	nl_string(IFLA_INFO_KIND, kinds[kind]);
	data = nl_put(IFLA_INFO_DATA, NULL, 0);
	put_options(kind, level, tunnel);
	nl_close(data);
	nl_close(info);
	nl_send(link.node->netlink, kinds[kind]);

	if (kind == BRIDGE || kind == BOND)
		device_enslave(lower, &link);
	return link;
}

void device_enslave(const struct link *link, const struct link *master)
{
	struct ifinfomsg header = { .ifi_index = link->index };

	nl_begin(RTM_SETLINK, 0, &header, sizeof(header));
	nl_u32(IFLA_MASTER, master->index);
	nl_send(link->node->netlink, "a master");
}

void device_set_mtu(const struct link *link, int mtu)
{
	struct ifinfomsg header = { .ifi_index = link->index };

	nl_begin(RTM_SETLINK, 0, &header, sizeof(header));
	nl_u32(IFLA_MTU, mtu);
	nl_send(link->node->netlink, "an MTU");
}

void device_up(const struct link *link)
{
	struct ifinfomsg header = {
		.ifi_index = link->index,
		.ifi_flags = IFF_UP,
		.ifi_change = IFF_UP,
	};

	nl_begin(RTM_SETLINK, 0, &header, sizeof(header));
	nl_send(link->node->netlink, "bringing a device up");
}

static uint32_t chance(int percent)
{
	return UINT32_MAX / 100 * percent;
}

void device_impair(const struct link *link, const struct impairment *netem)
{
	struct tcmsg header = { .tcm_ifindex = link->index, .tcm_parent = TC_H_ROOT };
	struct tc_netem_reorder reorder = { .probability = chance(netem->reorder) };
	struct tc_netem_corrupt corrupt = { .probability = chance(netem->corrupt) };
	struct tc_netem_qopt basics = {
		.limit = 1000000,
		.loss = chance(netem->loss),
		.duplicate = chance(netem->duplicate),
		.gap = netem->reorder > 0,
	};
	int64_t delay_ns = netem->delay_us * INT64_C(1000);
	uint64_t seed = netem->seed + link->index;
	struct rtattr *options;

	nl_begin(RTM_NEWQDISC, NL_CREATE, &header, sizeof(header));
	nl_string(TCA_KIND, "netem");
	options = nl_put(TCA_OPTIONS, &basics, sizeof(basics));
	nl_put(TCA_NETEM_REORDER, &reorder, sizeof(reorder));
	nl_put(TCA_NETEM_CORRUPT, &corrupt, sizeof(corrupt));
	nl_put(TCA_NETEM_LATENCY64, &delay_ns, sizeof(delay_ns));
	nl_put(NETEM_SEED, &seed, sizeof(seed));
	nl_close(options);
	nl_send(link->node->netlink, "netem");
}

uint32_t device_netem_drops(const struct link *link)
{
	struct tcmsg header = { .tcm_ifindex = link->index, .tcm_parent = TC_H_ROOT };
	struct tc_stats stats;

	nl_begin(RTM_GETQDISC, NLM_F_ECHO, &header, sizeof(header));
	memcpy(&stats, nl_get(nl_send(link->node->netlink, "reading netem's drops"),
			      sizeof(header), TCA_STATS), sizeof(stats));
	return stats.drops;
}

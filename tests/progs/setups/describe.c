// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Print a set-up as TAP comments, in enough detail to build it with ip(8). */
#include <stdio.h>

#include "setups.h"

/* These are also the kernel's names for them. */
const char *const kinds[] = {
	[VETH] = "veth", [BRIDGE] = "bridge", [BOND] = "bond",
	[MACVLAN] = "macvlan", [VLAN] = "vlan", [VXLAN] = "vxlan",
	[IPIP] = "ipip", [IP6TNL] = "ip6tnl",
};

static const char *const variants[][2] = {
	[BOND] = { "mode active-backup", "mode balance-xor" },
	[MACVLAN] = { "mode vepa", "mode bridge" },
	[VLAN] = { "protocol 802.1Q", "protocol 802.1ad" },
	[VXLAN] = { "without checksums", "with checksums" },
	[IP6TNL] = { "encaplimit none", "encaplimit 4" },
};

static const char *const firewalls[] = {
	[OPEN] = "", [DROPS] = ", a firewall that drops", [REJECTS] = ", a firewall that rejects",
};

static const char *family_name(int family)
{
	return family == AF_INET ? "IPv4" : "IPv6";
}

static void describe_features(const char *title, unsigned int mask)
{
	if (!mask)
		return;
	printf("#       %s:", title);
	for (int i = 0; i < NUM_FEATURES; i++)
		if (mask & 1U << i)
			printf(" %s", features[i]);
	putchar('\n');
}

static void describe_device(const char *owner, const struct device *device,
			    const struct level *level)
{
	const char *variant = variants[device->kind][level->variant];

	if (device->kind == NOTHING)
		return;
	printf("#   %s: %s", owner, kinds[device->kind]);
	if (level->outer_family)
		printf(" over %s", family_name(level->outer_family));
	if (variant)
		printf(" %s", variant);
	printf(", MTU %d%s\n", level->mtu, device->impaired ? ", sends through netem" : "");
	describe_features("on", device->on);
	describe_features("off", device->off);
}

static void describe_hop(const struct hop *hop, const char *from, const char *to)
{
	for (int i = hop->top; i >= 0; i--)
		describe_device(from, &hop->level[i].end[CLIENT], &hop->level[i]);
	for (int side = CLIENT; hop->switched && side <= SERVER; side++)
		describe_device("switch", &hop->port[side], &hop->level[0]);
	if (hop->narrow_mtu)
		printf("#   switch: its port toward the %s narrows to MTU %d\n",
		       hop->narrow_mtu % 2 ? to : from, hop->narrow_mtu);
	for (int i = 0; i <= hop->top; i++)
		describe_device(to, &hop->level[i].end[SERVER], &hop->level[i]);
}

static void say_if(bool condition, const char *text)
{
	if (condition)
		printf("# %s\n", text);
}

static void describe_extras(const struct setup *setup)
{
	const struct change *change = &setup->change;

	say_if(setup->inherits, "udp_port follows the first namespace");
	say_if(setup->deadlines, "calls have deadlines");
	say_if(setup->reuseport, "the server's workers share the port by SO_REUSEPORT");
	say_if(setup->masquerade, "the first router masquerades the client");
	say_if(setup->router_calls, "the first router makes some of the calls");
	say_if(setup->published, "the last router publishes the server's UDP port");
	say_if(setup->silent, "routers do not say that a packet is too big");
	if (change->obstacles || change->flush || change->drain)
		printf("# after %d responses:%s%s%s\n", change->after,
		       change->obstacles ? " firewalls and narrow ports begin;" : "",
		       change->flush ? " conntrack is flushed;" : "",
		       change->drain ? " one socket drains;" : "");
}

void describe(const struct setup *setup)
{
	const struct impairment *netem = &setup->impairment;

	printf("# %s, %s; the client uses %s\n", family_name(setup->family),
	       setup->udp ? "in UDP" : "native",
	       setup->shared_responses ? "homa_send and homa_recv" : "homa_call");
	for (int side = CLIENT; side <= SERVER; side++) {
		const struct host *host = &setup->host[side];

		printf("# %s: spray %d, %s: %d%s\n", side == CLIENT ? "client" : "server",
		       host->spray, host->forks ? "processes" : "threads", host->workers,
		       firewalls[host->firewall]);
	}
	describe_extras(setup);
	for (int i = 0; i < setup->hops; i++) {
		printf("# hop %d, in the order that a request meets its devices:\n", i + 1);
		describe_hop(&setup->hop[i], i ? "router" : "client",
			     i < setup->hops - 1 ? "router" : "server");
	}
	if (netem->seed)
		printf("# netem: loss %d%% duplicate %d%% reorder %d%% corrupt %d%% delay %dus\n",
		       netem->loss, netem->duplicate, netem->reorder, netem->corrupt,
		       netem->delay_us);
	printf("# bytes of each request/response (z: zero-copy, n: its buffer is named):");
	for (int i = 0; i < setup->calls; i++)
		printf(" %u%s/%u%s%s", setup->call[i].request,
		       setup->call[i].zerocopy[CLIENT] ? "z" : "", setup->call[i].response,
		       setup->call[i].zerocopy[SERVER] ? "z" : "", setup->call[i].named ? "n" : "");
	putchar('\n');
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* NAT, firewalls and black holes. Rules name the addresses at the top of each stack of
 * devices, so the tunnels beneath pass freely.
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_conntrack.h>
#include <nftables/libnftables.h>

#include "netlink.h"
#include "setups.h"

/* An address, and the word with which nft names its family. */
struct text {
	const char *ip;
	char address[INET6_ADDRSTRLEN];
};

static struct text text_of(int hop, enum side side)
{
	union homa_addr address = network_address(hop, side, 0);
	bool ipv4 = address.sa.sa_family == AF_INET;
	struct text text = { .ip = ipv4 ? "ip" : "ip6" };

	inet_ntop(address.sa.sa_family,
		  ipv4 ? (void *)&address.in4.sin_addr : (void *)&address.in6.sin6_addr,
		  text.address, sizeof(text.address));
	return text;
}

/* A host has one chain at each hook. */
static __printf(4, 5) void add_chain(int host, const char *type, const char *hook,
				     const char *format, ...)
{
	char rules[300], command[500];
	struct nft_ctx *nft;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(rules, sizeof(rules), format, arguments);
	va_end(arguments);
	snprintf(command, sizeof(command),
		 "table inet t { chain %s_%s { type %s hook %s priority 0; %s; }; }",
		 type, hook, type, hook, rules);
	network_enter(host);
	nft = nft_ctx_new(NFT_CTX_DEFAULT);
	if (!nft || nft_run_cmd_from_buffer(nft, command))
		errx(1, "cannot set up: %s", command);
	nft_ctx_free(nft);
}

static void masquerade(void)
{
	struct text client = text_of(0, CLIENT);

	add_chain(1, "nat", "postrouting", "%s saddr %s masquerade", client.ip, client.address);
}

static void publish(const struct setup *setup, const char *hook)
{
	struct text router = text_of(setup->hops - 2, SERVER);
	struct text server = text_of(setup->hops - 1, SERVER);

	add_chain(setup->hops - 1, "nat", hook, "%s daddr %s udp dport %d dnat %s to %s",
		  router.ip, router.address, UDP_PORT, server.ip, server.address);
}

static void add_firewall(const struct setup *setup, enum side side)
{
	struct text own = text_of(side == CLIENT ? 0 : setup->hops - 1, side);
	char opening[40] = "";

	if (side == SERVER)
		snprintf(opening, sizeof(opening), "udp dport %d accept;", UDP_PORT);
	add_chain(side == CLIENT ? 0 : setup->hops, "filter", "input",
		  "ct state established,related accept; %s %s daddr %s %s", opening, own.ip,
		  own.address, setup->host[side].firewall == DROPS ? "drop" : "reject");
}

static void raise_obstacles(const struct setup *setup)
{
	network_narrow(setup);
	for (int side = CLIENT; side <= SERVER; side++)
		if (setup->host[side].firewall)
			add_firewall(setup, side);
}

static void flush_connections(int host)
{
	struct nfgenmsg header = { .nfgen_family = AF_UNSPEC };
	int fd;

	network_enter(host);
	fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER);
	nl_begin(NFNL_SUBSYS_CTNETLINK << 8 | IPCTNL_MSG_CT_DELETE, 0, &header, sizeof(header));
	nl_send(fd, "flushing conntrack");
	close(fd);
}

void obstacles_build(const struct setup *setup)
{
	if (setup->masquerade)
		masquerade();
	if (setup->published)
		publish(setup, "prerouting");
	if (setup->published && setup->router_calls)
		publish(setup, "output");
	for (int host = 1; setup->silent && host < setup->hops; host++)
		add_chain(host, "filter", "output",
			  "icmp code frag-needed drop; icmpv6 type packet-too-big drop");
	if (!setup->change.obstacles)
		raise_obstacles(setup);
}

void obstacles_change(const struct setup *setup)
{
	for (int host = 0; setup->change.flush && host <= setup->hops; host++)
		flush_connections(host);
	if (setup->change.obstacles)
		raise_obstacles(setup);
}

union homa_addr obstacles_server_address(const struct setup *setup, uint16_t port)
{
	return network_address(setup->hops - 1 - setup->published, SERVER, port);
}

/* Whether any of Homa's packets may be dropped on purpose. */
bool obstacles_drop(const struct setup *setup)
{
	for (int i = 0; i < setup->hops; i++)
		if (setup->hop[i].narrow_mtu)
			return true;
	return setup->masquerade || setup->published || setup->silent ||
	       setup->host[CLIENT].firewall;
}

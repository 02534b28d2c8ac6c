// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The checks of a host that translates addresses. Conntrack knows no ports in protocol 146,
 * so one entry has all native traffic between this host's address and a server.
 */
#include <stdio.h>
#include <string.h>
#include <linux/homa_netlink.h>

#include "check_host.h"
#include "check_nat.h"
#include "cli.h"
#include "conntrack.h"
#include "namespaces.h"
#include "netlink.h"
#include "probe.h"
#include "report.h"
#include "rows.h"
#include "udp_probe.h"
#include "watch.h"

#define USE_UDP		"net.homa.udp_port on all hosts, which containers follow"

/* Puts our address toward @to in @from, or returns false if there is no route. */
static bool source_text(const char *to, char from[ADDR_TEXT_SIZE])
{
	union homa_addr host = resolve(to, AF_UNSPEC, 0), source;

	return source_toward(&host, &source) && addr_text(&source, from);
}

static bool joins(json_object *entry, const char *from, const char *to)
{
	return (text_is(entry, "from", from) && text_is(entry, "to", to)) ||
	       (text_is(entry, "reply_from", from) && text_is(entry, "reply_to", to));
}

/* Whether @client is this host, or is on one of its inner networks, such as a bridge. */
static bool is_ours(const char *client, const char *outer)
{
	union homa_addr host = resolve(client, AF_UNSPEC, 0), inner;
	char text[ADDR_TEXT_SIZE];

	if (!strcmp(client, outer))
		return true;
	return source_toward(&host, &inner) && (strcmp(addr_text(&inner, text), outer) ||
						route_toward(&inner, &host) != ROUTE_DIRECT);
}

/* Returns the entry that leaves none for packets from @client to @server, or NULL. */
static json_object *find_rival(json_object *entries, const char *client, const char *server)
{
	json_object *entry, *rival = NULL;
	char outer[ADDR_TEXT_SIZE];

	if (!source_text(server, outer) || !is_ours(client, outer))
		return NULL;
	for_each_row(entry, entries) {
		if (joins(entry, client, server))
			return NULL;
		if (joins(entry, server, outer))
			rival = entry;
	}
	return rival;
}

static void report_clash(const char *topic, const char *who, const char *server,
			 json_object *rival)
{
	bool inbound = text_is(rival, "from", server);

	report(FAILED, topic,
	       "%s cannot call %s natively: NAT has room for one native client of a server behind "
	       "each address, and %s holds that place, for %s s more if it stays quiet; set "
	       USE_UDP,
	       who, server, get_text(rival, inbound ? "reply_from" : "from"),
	       get_text(rival, "left"));
}

bool report_own_clash(const union homa_addr *server)
{
	char name[ADDR_TEXT_SIZE], own[ADDR_TEXT_SIZE];
	json_object *entries = native_connections(), *rival = NULL;

	if (source_text(addr_text(server, name), own))
		rival = find_rival(entries, own, name);
	if (rival)
		report_clash("reach", "this host", name, rival);
	json_object_put(entries);
	return rival;
}

/* Adds a row, with "client" and "server", for each peer that is called natively in vain. */
static void find_callers(void *callers)
{
	json_object *peers = udp_port() ? NULL : netlink_dump(HOMA_CMD_GET_PEERS), *peer;
	char client[ADDR_TEXT_SIZE];

	for_each_row(peer, peers) {
		const char *server = get_text(peer, "peer_address");
		json_object *row;

		if (!is_unanswered(peer) || !source_text(server, client))
			continue;
		row = add_row(callers);
		set_text(row, "client", client);
		set_text(row, "server", server);
	}
	json_object_put(peers);
}

/* A dropped packet leaves no entry, so only its sender knows of it. */
static void check_clashes(json_object *entries, json_object *netns)
{
	json_object *callers = json_object_new_array(), *caller;
	char who[2 * CELL_SIZE];

	in_namespace(netns, find_callers, callers);
	for_each_row(caller, callers) {
		const char *client = get_text(caller, "client");
		const char *server = get_text(caller, "server");
		json_object *rival = find_rival(entries, client, server);

		if (!rival)
			continue;
		snprintf(who, sizeof(who), "%s (namespace %s)", client, get_text(netns, "netns"));
		report_clash("nat", who, server, rival);
	}
	json_object_put(callers);
}

static void check_entry(json_object *entry)
{
	const char *from = get_text(entry, "from"), *to = get_text(entry, "to");

	if (get_number(entry, "idle") > RECENT_SECONDS)
		return;
	if (!text_is(entry, "reply_from", to) && !get(entry, "answered"))
		report(FAILED, "nat",
		       "native Homa cannot cross DNAT, by which this host passed %s's packets for "
		       "%s to %s, %s s ago; set " USE_UDP ", and publish that UDP port instead",
		       from, to, get_text(entry, "reply_from"), get_text(entry, "idle"));
	else if (!text_is(entry, "reply_to", from))
		report(NOTE, "nat",
		       "%s calls %s natively, masqueraded as %s. No other container can call that "
		       "server meanwhile, nor can this host; for that, set " USE_UDP,
		       from, to, get_text(entry, "reply_to"));
}

void check_nat(void)
{
	json_object *entries = native_connections(), *entry, *netns;

	if (!entries && !udp_port())
		report(NOTE, "nat", "not checked: only root can read this host's connections");
	for_each_row(entry, entries)
		check_entry(entry);
	if (count_rows(entries))
		for_each_row(netns, all_namespaces())
			check_clashes(entries, netns);
	json_object_put(entries);
}

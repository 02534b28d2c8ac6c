// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the module has itself learned about the paths to and from other hosts. */
#include <inttypes.h>
#include <stdio.h>

#include "check_peers.h"
#include "probe.h"
#include "report.h"
#include "rows.h"
#include "watch.h"

#define DNAT_ADVICE \
	"That is what DNAT does to native Homa, as when a host publishes a container's server; " \
	"'homactl check' on that host confirms it. Set net.homa.udp_port on all hosts, and " \
	"publish that UDP port. Without NAT, a device is corrupting packets"

/* A host may have thousands of peers, so each finding names one and counts the rest. */
static const char *name_some(char text[CELL_SIZE], const char *name, size_t count)
{
	snprintf(text, CELL_SIZE, count > 1 ? "%s and %zu more" : "%s", name, count - 1);
	return text;
}

void note_translation(const char *name, size_t count)
{
	char names[CELL_SIZE];

	name_some(names, name, count);
	if (udp_port())
		report(NOTE, "nat",
		       "calls to %s use one UDP flow, as NAT and stateful firewalls need. That "
		       "works, but takes one path and one receive queue instead of many",
		       names);
	else
		report(NOTE, "nat",
		       "calls to %s use the checksum that survives NAT. That works for only one "
		       "native client behind each translated address; for more, set "
		       "net.homa.udp_port on all hosts",
		       names);
}

static bool is_translated(json_object *peer)
{
	return get(peer, "translated");
}

static bool has_path_mtu(json_object *peer)
{
	return get(peer, "path_mtu");
}

/* Returns how many peers pass @test, and leaves one of them in @example. */
static size_t count_peers(json_object *place, bool (*test)(json_object *peer),
			  json_object **example)
{
	json_object *peer;
	size_t count = 0;

	for_each_row(peer, get(place, "peers"))
		if (test(peer) && !count++)
			*example = peer;
	return count;
}

void check_answers(json_object *watch)
{
	json_object *before = index_rows(get(first_of(watch), "peers"), "peer_address"), *peer;
	const char *example = NULL;
	char names[CELL_SIZE];
	size_t count = 0;

	for_each_row(peer, get(last_of(watch), "peers")) {
		const char *address = get_text(peer, "peer_address");

		if (is_unanswered(peer) && is_unanswered(get(before, address)) && !count++)
			example = address;
	}
	if (count)
		report(WARNING, "peers",
		       "no call to %s has been answered; 'homactl check %s' looks for the cause",
		       name_some(names, example, count), example);
	json_object_put(before);
}

static void check_checksums(json_object *watch)
{
	json_object *counters = get(last_of(watch), "counters");
	uint64_t errors = counter_increase(watch, "checksum_errors");

	if (errors && !counter_increase(watch, "requests_received") &&
	    !counter_increase(watch, "responses_received"))
		report(FAILED, "checksum",
		       "no message has arrived in the last %g s, only packets with a wrong "
		       "checksum: %" PRIu64 ". " DNAT_ADVICE,
		       watched_seconds(watch), errors);
	else if (errors)
		report(WARNING, "checksum",
		       "packets with a wrong checksum in the last %g s: %" PRIu64 ". " DNAT_ADVICE,
		       watched_seconds(watch), errors);
	else if (get_number(counters, "checksum_errors") &&
		 !get_number(counters, "requests_received") &&
		 !get_number(counters, "responses_received"))
		report(WARNING, "checksum",
		       "no message has ever arrived, only packets with a wrong checksum: %s. "
		       DNAT_ADVICE,
		       get_text(counters, "checksum_errors"));
}

void check_peers(json_object *watch)
{
	char names[CELL_SIZE];
	json_object *peer;
	size_t count;

	check_checksums(watch);
	count = count_peers(last_of(watch), is_translated, &peer);
	if (count)
		note_translation(get_text(peer, "peer_address"), count);
	count = count_peers(last_of(watch), has_path_mtu, &peer);
	if (count)
		report(NOTE, "mtu",
		       "large packets to %s vanish, so Homa sends smaller ones (%s bytes), which "
		       "cost more CPU; give hosts and switches one MTU",
		       name_some(names, get_text(peer, "peer_address"), count),
		       get_text(peer, "path_mtu"));
}

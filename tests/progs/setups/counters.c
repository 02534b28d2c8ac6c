// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Judge Homa's counters by what the network did to its packets. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "setups.h"

#define BATCH_BYTES	65536

enum counter { RESENT, CHECKSUM_ERRORS, ICMP_ERRORS, DATA_SENT, DATA_RECEIVED, COUNTERS };

static const char *const names[COUNTERS] = {
	"resent_bytes", "checksum_errors", "icmp_errors", "packets_sent_DATA",
	"packets_rcvd_DATA",
};

/* Adds the counters of every CPU of one host to @sums. */
static void add_counters(int host, long *sums)
{
	unsigned int found = 0;
	char line[200];
	FILE *file;

	network_enter(host);
	file = fopen("/proc/thread-self/net/homa_metrics", "r");
	if (!file)
		err(1, "cannot read the counters");
	while (fgets(line, sizeof(line), file)) {
		char *value = strchrnul(line, ' ');

		*value++ = '\0';
		for (int i = 0; i < COUNTERS; i++) {
			if (strcmp(line, names[i]))
				continue;
			sums[i] += atol(value);
			found |= 1U << i;
		}
	}
	fclose(file);
	for (int i = 0; i < COUNTERS; i++)
		if (!(found & 1U << i))
			errx(1, "there is no counter %s", names[i]);
}

static long larger(long a, long b)
{
	return a > b ? a : b;
}

static long smaller(long a, long b)
{
	return a < b ? a : b;
}

static long largest_packet(const struct setup *setup)
{
	const struct hop *first = setup->hop, *last = &setup->hop[setup->hops - 1];
	const struct hop *routers = &setup->hop[setup->router_calls];

	/* A router that calls its own published port begins with loopback's MTU. */
	if (setup->router_calls && setup->published && setup->hops == 2)
		return BATCH_BYTES;
	return larger(larger(first->level[first->top].mtu, routers->level[routers->top].mtu),
		      last->level[last->top].mtu);
}

static long message_bytes(const struct setup *setup)
{
	long bytes = 0;

	for (int i = 0; i < setup->calls; i++)
		bytes += setup->call[i].request + setup->call[i].response;
	return bytes;
}

/* The most bytes that the network can have lost. Packets that vanish for no
 * reason do not count: only netem, a full ring, a narrower hop and obstacles may drop any.
 */
static long lost_bytes(const struct setup *setup, const long *sums, long drops)
{
	long missing = larger(sums[DATA_SENT] - sums[DATA_RECEIVED], 0) * largest_packet(setup);
	long dropped = (drops + sums[ICMP_ERRORS]) * BATCH_BYTES;
	const struct impairment *netem = &setup->impairment;

	/* Obstacles keep no count. Copies can hide all that they drop, and so can NAT that has
	 * forgotten a flow, since it delivers the packets to some host.
	 */
	if (obstacles_drop(setup))
		return missing +
		       (netem->duplicate || setup->change.flush ? message_bytes(setup) : 0);

	/* Netem does not count what it corrupts, and copies hide missing packets. With
	 * both, allow for well over the highest rate of corruption that is drawn.
	 */
	if (netem->corrupt)
		return missing + (netem->duplicate ? message_bytes(setup) / 4 + dropped : 0);
	return netem->duplicate ? dropped : smaller(missing, dropped);
}

static long resend_limit(const struct setup *setup, const long *sums, long drops)
{
	/* A probe for a late packet, or after a lost grant, fetches one packet. */
	long probes = 2 * setup->calls + 2 * drops;
	long limit = 3 * lost_bytes(setup, sums, drops) + probes * largest_packet(setup);

	/* A packet that jumps the queue makes all those behind it look lost. */
	return limit + (setup->impairment.reorder ? message_bytes(setup) : 0);
}

void counters_check(const struct setup *setup)
{
	const char *clock = getenv("HOMA_CLOCK");
	long sums[COUNTERS] = {}, drops = network_drops(), limit;

	for (int host = 0; host <= setup->hops; host++)
		add_counters(host, sums);

	/* A native client learns of masquerade when its checksums fail. */
	if (sums[CHECKSUM_ERRORS] && !setup->impairment.corrupt &&
	    (setup->udp || !setup->masquerade))
		FAIL_LATER("%ld checksum errors, though nothing corrupts", sums[CHECKSUM_ERRORS]);

	/* On the real clock, a busy machine can make any packet overdue. */
	limit = resend_limit(setup, sums, drops);
	if (clock && !strcmp(clock, "icount") && sums[RESENT] > limit)
		FAIL_LATER("%ld bytes were resent for %ld of messages, and the limit is %ld",
			   sums[RESENT], message_bytes(setup), limit);
	if (!assertions_held())
		warnx("%ld DATA packets sent, %ld received, %ld drops, %ld ICMP errors",
		      sums[DATA_SENT], sums[DATA_RECEIVED], drops, sums[ICMP_ERRORS]);
}

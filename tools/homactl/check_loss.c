// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The checks for packet loss. */
#include <errno.h>

#include "check_loss.h"
#include "cli.h"
#include "netlink.h"
#include "options.h"
#include "probe.h"
#include "report.h"
#include "rows.h"
#include "watch.h"

/* Needless resends stay under a tenth of this. */
#define BAD_PERCENT	1.0

/*
 * A few resends are no evidence, however little else was sent. They must recur in this many
 * slices of the watch, or this many probes must be lost.
 */
#define LEAST_EVENTS	4

/* Totals below this say too little to be worth a note. */
#define LEAST_OLD_BYTES	10000

#define PROBES		500
#define PROBE_BYTES	1000

#define ADVICE "look for errors and drops on the way with 'ip -s link', 'ethtool -S' and " \
	       "'tc -s qdisc', on both hosts, and at the switches"

/* An older module counts only for the whole namespace, whose row has this name. */
#define EVERYONE	"its peers"

static const struct direction {
	const char *word, *total, *lost, *length;
} directions[] = {
	{ "to", "sent_bytes", "resent_bytes", "tx_length" },
	{ "from", "received_bytes", "repaired_bytes", "rx_length" },
};

/* Returns a new object that maps each peer's address to its figures. */
static json_object *read_traffic(json_object *place, bool by_peer)
{
	json_object *traffic, *all;

	if (by_peer)
		return index_rows(get(place, "peers"), "peer_address");
	traffic = json_object_new_object();
	all = json_object_new_object();
	set_number(all, "sent_bytes", get_number(get(place, "counters"), "sent_msg_bytes"));
	set_number(all, "resent_bytes", get_number(get(place, "counters"), "resent_bytes"));
	json_object_object_add(traffic, EVERYONE, all);
	return traffic;
}

static void add_number(json_object *row, const char *key, uint64_t amount)
{
	set_number(row, key, get_number(row, key) + amount);
}

/*
 * The module counts a whole message when it is begun or read, and a long one may outlast the
 * watch. So this gives each peer its bytes that are "unsent" and "unread".
 */
static void add_partial_messages(json_object *traffic, json_object *rpcs)
{
	json_object *rpc;

	for_each_row(rpc, rpcs) {
		json_object *peer = get(traffic, EVERYONE) ?:
				    get(traffic, get_text(rpc, "peer_address"));
		bool was_read = text_is(rpc, "role", "server") &&
				(get(rpc, "tx_length") || text_is(rpc, "waiting_for", "reply"));

		if (!peer)
			continue;
		add_number(peer, "unsent",
			   get_number(rpc, "tx_length") - get_number(rpc, "tx_sent"));
		add_number(peer, "unread", was_read ? 0 : get_number(rpc, "rx_received"));
		for (size_t i = 0; i < ARRAY_SIZE(directions); i++)
			if (get_number(rpc, directions[i].length) == UINT32_MAX)
				set_number(peer, "beyond_measure", 1);
	}
}

static double carried(json_object *peer, const struct direction *way)
{
	double total = get_number(peer, way->total);

	return way == directions ? total - get_number(peer, "unsent") :
				   total + get_number(peer, "unread");
}

/* @readings has the result of read_traffic() for each moment of the watch. */
static int slices_with(json_object *readings, const char *address, const char *key)
{
	int slices = 0;

	for (size_t i = 1; i < count_rows(readings); i++)
		slices += get_number(get(row_at(readings, i), address), key) >
			  get_number(get(row_at(readings, i - 1), address), key);
	return slices;
}

enum finding { NO_TRAFFIC, SOUND, LOSSY };

static enum finding judge(json_object *readings, const char *address,
			  const struct direction *way, double seconds)
{
	json_object *before = get(first_of(readings), address);
	json_object *now = get(last_of(readings), address);
	double ever_lost = get_number(now, way->lost), ever = carried(now, way);
	double lost = ever_lost - get_number(before, way->lost);
	double bytes = ever - carried(before, way);

	if (get(before, "beyond_measure") || get(now, "beyond_measure"))
		return NO_TRAFFIC;
	if (slices_with(readings, address, way->lost) >= LEAST_EVENTS &&
	    100 * lost >= BAD_PERCENT * bytes) {
		report(FAILED, "loss",
		       "%.1f%% of the bytes %s %s had to be sent again in the last %g s; " ADVICE,
		       bytes > lost ? 100 * lost / bytes : 100, way->word, address, seconds);
		return LOSSY;
	}
	/* At the bad rate, this much traffic would have shown loss. */
	if (bytes * BAD_PERCENT / 100 >= LEAST_OLD_BYTES)
		return SOUND;
	if (ever_lost >= LEAST_OLD_BYTES && 100 * ever_lost >= BAD_PERCENT * ever) {
		report(NOTE, "loss",
		       "%.1f%% of all bytes %s %s have had to be sent again, but there is too "
		       "little traffic to tell whether that goes on; 'homactl check HOST' "
		       "measures the path",
		       ever > ever_lost ? 100 * ever_lost / ever : 100, way->word, address);
		return LOSSY;
	}
	return NO_TRAFFIC;
}

void check_loss(json_object *watch)
{
	json_object *readings = json_object_new_array(), *place;
	enum finding worst = NO_TRAFFIC;
	bool by_peer = module_adapts();
	json_object_iter peer;

	/* The counters never forget, but the table of peers does. */
	if (!count_rows(get(last_of(watch), "peers")))
		goto out;
	for_each_row(place, watch) {
		json_object_array_add(readings, read_traffic(place, by_peer));
		add_partial_messages(last_of(readings), get(place, "rpcs"));
	}
	json_object_object_foreachC(last_of(readings), peer) {
		for (size_t i = 0; i < (by_peer ? ARRAY_SIZE(directions) : 1); i++) {
			enum finding finding = judge(readings, peer.key, &directions[i],
						     watched_seconds(watch));

			if (finding > worst)
				worst = finding;
		}
	}
	if (worst == SOUND)
		report(OK, "loss", "no steady loss in the last %g s of traffic",
		       watched_seconds(watch));
out:
	json_object_put(readings);
}

/*
 * The module repairs loss by itself, so a lost probe shows only as a retry. The counters also
 * count other programs' packets, so a retry is ours only if our probe was slow as well. One
 * that was needless draws a second answer.
 */
struct trial {
	double ms[PROBES];
	bool retried[PROBES];
	int count;
	int surplus_answers;
};

enum { REQUESTS, RETRIES, ANSWERS, NUM_COUNTS };

/* Leaves in @added how much each count has grown since @totals, which it brings up to date. */
static void count_packets(uint64_t totals[NUM_COUNTS], int added[NUM_COUNTS])
{
	static const char * const names[NUM_COUNTS + 1] = {
		"packets_sent_DATA", "packets_sent_RESEND", "packets_rcvd_RPC_UNKNOWN"
	};
	uint64_t now[NUM_COUNTS] = {};

	netlink_counters(names, now);
	for (int i = 0; i < NUM_COUNTS; i++) {
		added[i] = now[i] - totals[i];
		totals[i] = now[i];
	}
}

static void run_trial(struct trial *trial, struct homa_socket *sock, const union homa_addr *host)
{
	double deadline = now_ms() + options.timeout_ms;
	uint64_t totals[NUM_COUNTS] = {};
	int added[NUM_COUNTS];

	count_packets(totals, added);
	while (trial->count < PROBES && now_ms() < deadline) {
		double ms = now_ms();
		bool answered = probe(sock, host, PROBE_BYTES, options.timeout_ms) != ETIMEDOUT;

		ms = now_ms() - ms;
		count_packets(totals, added);
		/* Without DATA it was a greeting, which may try a way that NAT does not allow. */
		if (!added[REQUESTS])
			continue;
		trial->ms[trial->count] = ms;
		trial->retried[trial->count++] = added[RETRIES];
		trial->surplus_answers += added[ANSWERS] - answered;
	}
}

static int count_lost(const struct trial *trial)
{
	double quickest = options.timeout_ms;
	int lost = -trial->surplus_answers;

	for (int i = 0; i < trial->count; i++)
		if (trial->ms[i] < quickest)
			quickest = trial->ms[i];
	for (int i = 0; i < trial->count; i++)
		lost += trial->retried[i] && trial->ms[i] > 2 * quickest;
	return lost > 0 ? lost : 0;
}

void check_path_loss(struct homa_socket *sock, const union homa_addr *host)
{
	char name[ADDR_TEXT_SIZE];
	struct trial trial = {};
	int lost;

	addr_text(host, name);
	run_trial(&trial, sock, host);
	lost = count_lost(&trial);
	if (lost >= LEAST_EVENTS && 100 * lost >= BAD_PERCENT * trial.count)
		report(FAILED, "loss", "%d of %d round trips to %s were lost (%.1f%%); " ADVICE,
		       lost, trial.count, name, 100.0 * lost / trial.count);
	else if (trial.count < PROBES)
		report(NOTE, "loss",
		       "%d of %d round trips to %s were lost, which are too few to judge by; a "
		       "longer --timeout allows more",
		       lost, trial.count, name);
	else
		report(OK, "loss", "%d of %d round trips to %s were lost", lost, trial.count, name);
}

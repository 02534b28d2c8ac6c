// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The command that gives all figures to Prometheus. Dashboards depend on these names. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "exposition.h"
#include "histogram.h"
#include "namespaces.h"
#include "options.h"
#include "prometheus.h"
#include "rows.h"
#include "survey.h"
#include "tenant_rows.h"

/* Of the sockets, and of the peers, that have series in one namespace */
#define DEFAULT_LIMIT	100

/* A member of the row of a socket, a peer or a tenant */
struct figure {
	const char *key;
	const char *name;
	const char *help;
	double scale;
};

static const struct figure traffic[] = {
	{ "sent_bytes", "sent_bytes_total", "Bytes of the messages that were begun", 1 },
	{ "received_bytes", "received_bytes_total", "Bytes of the messages that were read", 1 },
	{ "resent_bytes", "resent_bytes_total", "Bytes that had to be sent again", 1 },
	{ "repaired_bytes", "repaired_bytes_total", "Bytes that came only when sent again", 1 },
	{}
};

static const struct figure socket_figures[] = {
	{ "rpcs", "rpcs", "Live RPCs", 1 },
	{ "pool_bytes", "pool_bytes", "Size of the buffer pool", 1 },
	{ "pool_free", "pool_free_bytes", "Room left in the buffer pool", 1 },
	{ "pool_waiters", "pool_waiters", "Messages that wait for pool space", 1 },
	{ "send_bytes", "send_memory_bytes", "Send memory in use", 1 },
	{ "draining", "draining", "1 if it takes no more requests", 1 },
	{}
};

static const struct figure peer_figures[] = {
	{ "rtt_ns", "rtt_seconds", "The network's round trip", 1 / 1e9 },
	{ "path_mtu", "path_mtu_bytes", "A smaller MTU that was found without ICMP", 1 },
	{ "translated", "translated", "1 if it is called as NAT and firewalls need", 1 },
	{}
};

static const struct figure tenant_figures[] = {
	{ "weight", "weight", "Its share of a busy link", 1 },
	{ "rate_bits_per_second", "rate_limit_bytes_per_second", "Its cap, or 0", 1 / 8.0 },
	{ "sockets", "sockets", "Open sockets", 1 },
	{ "sent_bytes", "sent_bytes_total", "Payload sent, with resends, except on loopback", 1 },
	{ "received_bytes", "received_bytes_total", "Payload received, counted likewise", 1 },
	{ "client_rpcs", "client_rpcs_total", "Calls that it made", 1 },
	{ "server_rpcs", "server_rpcs_total", "Calls that were made to it", 1 },
	{ "send_wait_ns", "send_wait_seconds_total", "Its messages' waits for the link", 1 / 1e9 },
	{ "receive_wait_ns", "receive_wait_seconds_total",
	  "Its messages' waits for their turn to be granted", 1 / 1e9 },
	{}
};

static json_object *new_labels(json_object *place)
{
	json_object *labels = json_object_new_object();

	copy_netns(labels, place);
	return labels;
}

static void copy_label(json_object *labels, const char *name, json_object *row, const char *key)
{
	if (get(row, key))
		set_text(labels, name, get_text(row, key));
}

static void expose_gauge(json_object *labels, const char *name, const char *help, double value)
{
	expose(&(struct family) { name, "gauge", help }, "", labels, value);
}

/* Returns a new object with each counter's description, which netlink does not carry. */
static json_object *read_descriptions(void)
{
	json_object *descriptions = json_object_new_object();
	FILE *file = fopen("/proc/net/homa_metrics", "re");
	char name[64], text[256];

	if (!file)
		return descriptions;
	/* The names repeat for each CPU. */
	while (fscanf(file, "%63s %*s %255[^\n]", name, text) == 2 && !get(descriptions, name))
		set_text(descriptions, name, text);
	fclose(file);
	return descriptions;
}

static void expose_counters(json_object *place, json_object *descriptions)
{
	json_object_iter counter;

	json_object_object_foreachC(get(place, "counters"), counter) {
		/* Capitals end a name with a type of packet, as in packets_sent_DATA. */
		const char *type = strpbrk(counter.key, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
		int length = type ? type - counter.key - 1 : (int)strlen(counter.key);
		json_object *labels = new_labels(place);
		char name[CELL_SIZE];
		struct family family = { name, "counter",
					 get_text(descriptions, counter.key) ?: counter.key };

		snprintf(name, sizeof(name), "homa_%.*s_total", length, counter.key);
		if (type)
			set_text(labels, "type", type);
		expose(&family, "", labels, json_object_get_uint64(counter.val));
		json_object_put(labels);
	}
}

static void expose_histogram(json_object *place, json_object *histogram)
{
	static const struct family latency = {
		"homa_rpc_latency_seconds", "histogram", "How long the calls made here took"
	}, waits = {
		"homa_wait_seconds", "histogram", "How long each unbroken wait of an RPC lasted"
	};
	const struct family *family = text_is(histogram, "name", "latency") ? &latency : &waits;
	json_object *labels = new_labels(place);
	uint64_t count = 0;

	if (family == &waits)
		copy_label(labels, "waiting_for", histogram, "name");
	for (size_t i = 0; i < count_rows(get(histogram, "buckets")); i++) {
		char bound[32] = "+Inf";

		if (bucket_bound(histogram, i))
			snprintf(bound, sizeof(bound), "%.15g", bucket_bound(histogram, i) / 1e9);
		set_text(labels, "le", bound);
		count += bucket_count(histogram, i);
		expose(family, "_bucket", labels, count);
	}
	json_object_object_del(labels, "le");
	expose(family, "_sum", labels, get_number(histogram, "value") / 1e9);
	expose(family, "_count", labels, count);
	json_object_put(labels);
}

/* A wait joins its histogram only when it ends, so this is what shows one that goes on. */
static void expose_rpcs(json_object *place)
{
	json_object *counts = json_object_new_object(), *labels = new_labels(place), *row;
	json_object_iter each;

	for_each_row(row, get(place, "histograms"))
		if (!text_is(row, "name", "latency"))
			set_number(counts, get_text(row, "name"), 0);
	for_each_row(row, get(place, "rpcs")) {
		const char *reason = get_text(row, "waiting_for");

		set_number(counts, reason, get_number(counts, reason) + 1);
	}
	json_object_object_foreachC(counts, each) {
		set_text(labels, "waiting_for", each.key);
		expose_gauge(labels, "homa_rpcs", "Live RPCs", json_object_get_uint64(each.val));
	}
	json_object_put(labels);
	json_object_put(counts);
}

/* A socket that only holds a name must not look as if its pool were full. */
static bool applies(const struct figure *figure, json_object *row)
{
	return get(row, figure->key) &&
	       (strcmp(figure->key, "pool_free") || get_number(row, "pool_bytes"));
}

static void expose_figures(const char *kind, const struct figure *figure, json_object *row,
			   json_object *labels)
{
	for (; figure->key; figure++) {
		char name[CELL_SIZE];
		struct family family = { name, strstr(figure->name, "_total") ? "counter" : "gauge",
					 figure->help };

		snprintf(name, sizeof(name), "homa_%s_%s", kind, figure->name);
		if (applies(figure, row))
			expose(&family, "", labels, get_number(row, figure->key) * figure->scale);
	}
}

/* Sockets may share a port, and a sum over them would fall whenever one closed. */
static void label_socket(json_object *labels, json_object *sock)
{
	copy_label(labels, "address", sock, "local_address");
	copy_label(labels, "port", sock, "local_port");
	copy_label(labels, "role", sock, "role");
	copy_label(labels, "process", row_at(get(sock, "processes"), 0), "name");
	copy_label(labels, "inode", sock, "inode");
}

static void label_peer(json_object *labels, json_object *peer)
{
	copy_label(labels, "peer", peer, "peer_address");
}

/* Servers come first, and then whatever has carried the most. */
static int compare_importance(const void *left, const void *right)
{
	json_object *a = *(json_object *const *)left, *b = *(json_object *const *)right;
	double order = text_is(b, "role", "server") - text_is(a, "role", "server");

	if (!order)
		order = (double)(get_number(b, "sent_bytes") + get_number(b, "received_bytes")) -
			(get_number(a, "sent_bytes") + get_number(a, "received_bytes"));
	return (order > 0) - (order < 0);
}

static const struct kind {
	const char *name, *plural;
	const char *identity;
	void (*label)(json_object *labels, json_object *row);
	const struct figure *figures;
} kinds[] = {
	{ "socket", "sockets", "inode", label_socket, socket_figures },
	{ "peer", "peers", "peer_address", label_peer, peer_figures },
};

static void expose_kind(json_object *place, const struct kind *kind)
{
	json_object *rows = get(place, kind->plural), *seen = json_object_new_object();
	json_object *labels, *row;
	long limit = options.count ?: DEFAULT_LIMIT, count = 0;
	char name[CELL_SIZE];

	json_object_array_sort(rows, compare_importance);
	for_each_row(row, rows) {
		/* A dump may repeat rows, if its table changes meanwhile. */
		if (get(seen, get_text(row, kind->identity)))
			continue;
		set_number(seen, get_text(row, kind->identity), 1);
		if (++count > limit)
			continue;
		labels = new_labels(place);
		kind->label(labels, row);
		expose_figures(kind->name, traffic, row, labels);
		expose_figures(kind->name, kind->figures, row, labels);
		json_object_put(labels);
	}
	labels = new_labels(place);
	snprintf(name, sizeof(name), "homa_%s", kind->plural);
	expose_gauge(labels, name, "How many there are", count);
	snprintf(name, sizeof(name), "homa_%s_omitted", kind->plural);
	expose_gauge(labels, name, "How many have no series of their own",
		     count > limit ? count - limit : 0);
	json_object_put(labels);
	json_object_put(seen);
}

static void expose_namespace(json_object *netns)
{
	static const char * const keys[] = { "inode", "process", "mount", "cgroup" };
	json_object *labels = new_labels(netns);

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		copy_label(labels, keys[i], netns, keys[i]);
	expose_gauge(labels, "homa_netns_info", "Whose namespace it is", 1);
	json_object_put(labels);
}

/* Tenants belong to the whole host. Bills rest on them, so none is ever omitted. */
static void expose_tenants(void)
{
	json_object *rows = tenant_rows(), *row;

	if (!rows && errno != EPERM && errno != EOPNOTSUPP)
		err(EXIT_FAILURE, "cannot read the tenants");
	for_each_row(row, rows) {
		json_object *labels = json_object_new_object();

		copy_label(labels, "tenant", row, "name");
		expose_figures("tenant", tenant_figures, row, labels);
		copy_label(labels, "cgroup", row, "cgroup");
		copy_label(labels, "netns", row, "netns");
		expose_gauge(labels, "homa_tenant_info", "Whose sockets it has", 1);
		json_object_put(labels);
	}
	json_object_put(rows);
}

static bool has_used_homa(json_object *place)
{
	json_object_iter counter;

	json_object_object_foreachC(get(place, "counters"), counter)
		if (json_object_get_uint64(counter.val))
			return true;
	return count_rows(get(place, "sockets"));
}

int show_prometheus(char **words)
{
	json_object *places, *descriptions, *place, *histogram, *no_labels;

	if (options.json)
		errx(EXIT_USAGE, "prometheus has a format of its own; leave out -j");
	places = survey(SOCKETS | RPCS | PEERS | COUNTERS | HISTOGRAMS);
	descriptions = read_descriptions();
	for_each_row(place, places) {
		if (place != row_at(places, 0) && !has_used_homa(place))
			continue;
		if (options.all_namespaces)
			expose_namespace(get(place, "namespace"));
		expose_counters(place, descriptions);
		expose_rpcs(place);
		for_each_row(histogram, get(place, "histograms"))
			expose_histogram(place, histogram);
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			if (!get(place, "hidden") || kinds[i].figures != peer_figures)
				expose_kind(place, &kinds[i]);
	}
	expose_tenants();
	no_labels = new_labels(NULL);
	if (options.all_namespaces)
		expose_gauge(no_labels, "homa_netns_denied",
			     "1 if lack of privilege may have hidden namespaces",
			     namespaces_were_denied());
	print_exposition();
	json_object_put(no_labels);
	json_object_put(descriptions);
	json_object_put(places);
	return EXIT_SUCCESS;
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The command that looks for faults, on this host and on the way to another. */
#include <stdlib.h>

#include "check.h"
#include "check_host.h"
#include "check_loss.h"
#include "check_nat.h"
#include "check_path.h"
#include "check_peers.h"
#include "check_sockets.h"
#include "cli.h"
#include "namespaces.h"
#include "options.h"
#include "probe.h"
#include "report.h"
#include "rows.h"
#include "survey.h"
#include "watch.h"

struct subject {
	json_object *watch;
	bool is_own;		/* the namespace that we were started in */
	uint16_t own_udp_port;
	const union homa_addr *host;
};

static void check_udp_port(uint16_t own)
{
	if (own && udp_port() != own)
		report(WARNING, "settings",
		       "net.homa.udp_port is %u here but %u outside, so calls in UDP cannot %s; "
		       "set it to %u here, and stop whatever else has that UDP port",
		       udp_port(), own, udp_port() ? "pass either way" : "arrive", own);
}

static void check_namespace(void *data)
{
	const struct subject *subject = data;
	json_object *place = last_of(subject->watch);
	bool in_use = subject->is_own || count_rows(get(place, "sockets")) ||
		      count_rows(get(place, "peers"));

	report_namespace(get_text(place, "netns"));
	if (get(place, "hidden"))
		report(NOTE, "tenant", "loss and peers were not checked: " WHY_HIDDEN);
	if (in_use) {
		check_udp_port(subject->own_udp_port);
		check_sockets(subject->watch);
		check_loss(subject->watch);
		check_peers(subject->watch);
	}
	check_nat();
	if (subject->host) {
		check_path(*subject->host, get(place, "peers"));
	} else if (in_use) {
		check_answers(subject->watch);
		check_devices(NULL);
	}
}

static void check_namespaces(const union homa_addr *host)
{
	json_object *watches = watch_namespaces(), *watch;

	for_each_row(watch, watches) {
		struct subject subject = { watch, watch == row_at(watches, 0), udp_port(), host };
		json_object *netns = get(first_of(watch), "namespace");

		if (in_namespace(netns, check_namespace, &subject))
			report(WARNING, "netns", "cannot enter %s", get_text(netns, "netns"));
	}
	report_namespace(NULL);
	json_object_put(watches);
}

int run_check(char **words)
{
	const char *own = options.all_namespaces ? get_text(row_at(all_namespaces(), 0), "netns") :
						   NULL;
	union homa_addr host = {};

	if (*words)
		host = resolve(*words, options.family, 0);
	report_begin();
	report_namespace(own);
	if (own && namespaces_were_denied())
		report(WARNING, "netns", "only root can check the other namespaces");
	if (check_module())
		check_namespaces(*words ? &host : NULL);
	return report_end();
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli.h"
#include "options.h"
#include "ping.h"
#include "probe.h"
#include "rows.h"

static bool ping_once(struct homa_socket *sock, const union homa_addr *to,
		      json_object *row)
{
	char peer[ADDR_TEXT_SIZE];
	double ms = now_ms();
	int error = probe(sock, to, options.size, options.timeout_ms);

	ms = now_ms() - ms;
	if (error)
		set_text(row, "error", homa_strerror(error));
	else
		set_number(row, "rtt_ns", ms * 1e6);

	if (options.json)
		return !error;
	if (error)
		printf("%s: %s\n", addr_text(to, peer), homa_strerror(error));
	else
		printf("%s: answered in %.3f ms\n", addr_text(to, peer), ms);
	fflush(stdout);
	return !error;
}

int run_ping(char **words)
{
	union homa_addr to = resolve(words[0], options.family, 0);
	struct homa_socket *sock = open_socket(to.sa.sa_family, 0, 0);
	long count = options.count ?: 3, answered = 0;
	const char *mismatch = addr_port(&to) ? NULL : udp_mismatch(&to);
	json_object *rows;

	if (mismatch)
		errx(EXIT_FAILURE, "%s: %s", words[0], mismatch);
	rows = json_object_new_array();
	for (long n = 0; n < count; n++) {
		if (n)
			poll(NULL, 0, options.interval_ms ?: 1000);
		answered += ping_once(sock, &to, add_row(rows));
	}
	if (options.json)
		print_json(rows);
	else
		printf("%ld of %ld answered\n", answered, count);
	json_object_put(rows);
	homa_close(sock);
	return answered ? EXIT_SUCCESS : EXIT_FAILURE;
}

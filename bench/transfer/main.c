// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Moves messages one way, from the client's buffer into the server's, and marks them for
 * the profiler. Each gets a reply of one byte.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../cost/marker.h"
#include "transfer.h"

static const char usage[] =
"usage: transfer serve|call METHOD ADDRESS:PORT BYTES WARMUP COUNT [low-water]\n"
"METHOD is homa, homa-copy, tcp or tcp-zerocopy. The client prints Mbit/s.";

static size_t length;
static long warmup, count;

/* The measured messages differ from the warm-up's, so stale bytes cannot pass for them. */
static void fill(char *data, uint64_t word)
{
	for (size_t i = 0; i < length; i += sizeof(word)) {
		word = word * 6364136223846793005 + 1;
		memcpy(data + i, &word, sizeof(word));
	}
}

static char *new_buffer(uint64_t seed)
{
	char *data = malloc(length + sizeof(seed));

	if (!data)
		err(1, "buffer");
	fill(data, seed);
	return data;
}

/* A last short message asks for the verdict, so that comparing is not measured. */
static void serve(const struct method *method, const union homa_addr *address)
{
	char *data = new_buffer(0), *expected = new_buffer(2), question;

	method->listen(address);
	puts("ready");
	fflush(stdout);
	for (long i = 0; i < warmup + count; i++) {
		method->receive(data, length);
		method->reply(0);
	}
	method->receive(&question, 1);
	method->reply(!memcmp(data, expected, length));
	free(expected);
	free(data);
}

static void call(const struct method *method, const union homa_addr *server)
{
	char *early = new_buffer(1), *data = new_buffer(2);
	double began, took;

	method->connect(server);
	for (long i = 0; i < warmup; i++)
		method->call(early, length);
	began = now_ms();
	EMIT_MARKER(MARKER_START);
	for (long i = 0; i < count; i++)
		method->call(data, length);
	EMIT_MARKER(MARKER_STOP);
	took = now_ms() - began;
	if (method->call("?", 1) != 1)
		errx(1, "the server has the wrong bytes");
	printf("%.0f\n", 8.0 * length * count / took / 1000);
	free(data);
	free(early);
}

static const struct method *find_method(const char *name)
{
	const struct method *all[] = { &homa_placing, &homa_copying, &tcp_copying, &tcp_zerocopy };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (!strcmp(name, all[i]->name))
			return all[i];
	errx(EXIT_USAGE, "%s", usage);
}

int main(int argc, char **argv)
{
	const struct method *method;
	union homa_addr address;

	low_water = argc == 8 && !strcmp(argv[7], "low-water");
	if (argc != 7 + low_water)
		errx(EXIT_USAGE, "%s", usage);
	method = find_method(argv[2]);
	address = resolve(argv[3], AF_UNSPEC, 4000);
	length = parse_number("BYTES", argv[4], 1, HOMA_DEFAULT_LIMIT);
	warmup = parse_number("WARMUP", argv[5], 0, 1000000);
	count = parse_number("COUNT", argv[6], 1, 1000000);
	if (!strcmp(argv[1], "serve"))
		serve(method, &address);
	else if (!strcmp(argv[1], "call"))
		call(method, &address);
	else
		errx(EXIT_USAGE, "%s", usage);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * forger KEY PLANNER [CASE]
 *
 * Sends the planner what no agent would. With no case, lists them.
 */
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "assertions.h"
#include "cli.h"
#include "pattern.h"
#include "rows.h"
#include "runner.h"
#include "seal.h"

#define PATIENCE_MS	30000
#define STAMP_LIFE_MS	10000
#define LIST		"{ \"do\": \"jobs\" }"

static struct homa_socket *sock;
static union homa_addr planner;
static struct homa_msg reply;
static struct stamp stamp;
static struct nonce nonce;

static struct iovec sealed(const char *text)
{
	return seal(json_tokener_parse(text), &stamp, NULL, &nonce);
}

static json_object *open_reply(const struct nonce *request)
{
	const char *fault;

	return unseal(&reply, &stamp, request, &(struct nonce) {}, &fault);
}

static json_object *call(struct iovec request)
{
	OK(homa_call(sock, &planner.sa, &request, 1, &reply, PATIENCE_MS));
	return open_reply(&nonce);
}

static bool is_turned_away(struct iovec request)
{
	call(request);
	return homa_length(&reply) == 1;
}

static void rubbish(void)
{
	static const size_t sizes[] = { 1, 2, 55, 56, 57, 71, 72, 73, 70000, 1000000 };
	char *noise = allocate(2, HOMA_MAX_MESSAGE_LENGTH);

	memcpy(noise, pattern(1), HOMA_MAX_MESSAGE_LENGTH);
	*noise = SEAL_VERSION;
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		CHECK(is_turned_away((struct iovec) { noise, sizes[i] }));
	CHECK_ERRNO(homa_call(sock, &planner.sa,
			      &(struct iovec) { noise, 2 * HOMA_MAX_MESSAGE_LENGTH }, 1, &reply,
			      PATIENCE_MS), EMSGSIZE);
	CHECK(get(call(sealed(LIST)), "rows"));
	free(noise);
}

static void tampering(void)
{
	struct iovec request = sealed(LIST);
	char *bytes = request.iov_base;

	for (size_t i = 0; i < request.iov_len; i++) {
		bytes[i] ^= 1;
		CHECK(is_turned_away(request));
		bytes[i] ^= 1;
	}
	CHECK(get(call(request), "rows"));
}

static void replay(void)
{
	struct iovec request = sealed(LIST);

	CHECK(get(call(request), "rows"));
	CHECK(get(call(request), "stale"));
	stamp.run[0] ^= 1;
	CHECK(get(call(sealed(LIST)), "stale"));
	/* Stamps count from boot, which may be too recent for an old one to be made up. */
	poll(NULL, 0, STAMP_LIFE_MS + 1);
	CHECK(get(call(sealed(LIST)), "stale"));
	CHECK(get(call(sealed(LIST)), "rows"));
}

static void stray_answer(void)
{
	struct nonce earlier = nonce;
	char copy[4096];

	CHECK(call(sealed(LIST)));
	CHECK(!open_reply(&earlier));
	CHECK(is_turned_away((struct iovec) { copy, homa_copy(&reply, 0, copy, sizeof(copy)) }));
}

#define REPORT(rank)	"{ 'do': 'report', 'host': 'h', 'ranks': [ " rank " ] }"
#define JOB		"'job': '0123456789abcdef0123456789abcdef', "

static void nonsense(void)
{
	static const char * const requests[] = {
		"7", "[]", "{}", "{ 'do': 'dance' }", "{ 'do': 'pin' }", "{ 'do': 'report' }",
		"{ 'do': 'report', 'host': 'a b' }",
		"{ 'do': 'report', 'host': 'node1', 'sequence': 1 }",
		"{ 'do': 'report', 'host': 'later', 'sequence': 1 }",
		REPORT("7"),
		REPORT("{ 'job': '01', 'tenant': '', 'size': 2, 'rank': 0 }"),
		REPORT("{" JOB "'size': 2, 'rank': 0 }"),
		REPORT("{" JOB "'tenant': 'a b', 'size': 2, 'rank': 0 }"),
		REPORT("{" JOB "'tenant': '', 'size': 2, 'rank': 2 }"),
		REPORT("{" JOB "'tenant': '', 'size': 4097, 'rank': 0 }"),
		REPORT("{" JOB "'tenant': '', 'size': -1, 'rank': 0 }"),
	};

	CHECK(!get(call(sealed("{ 'do': 'report', 'host': 'later', 'sequence': 2 }")), "error"));
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		json_object *answer = call(sealed(requests[i]));

		if (!get(answer, "error") || get(answer, "stale"))
			FAIL("%s got %s", requests[i], json_object_to_json_string(answer));
	}
}

static void get_stamp(void)
{
	sock = open_socket(AF_INET, 0, 0);
	CHECK(get(call(sealed(LIST)), "stale"));
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "rubbish of any size is refused", rubbish },
		{ "so is a request with any byte changed", tampering },
		{ "and a replay, or one with an old stamp", replay },
		{ "an answer opens only for its request, and is no request", stray_answer },
		{ "a sealed request that makes no sense gets an error", nonsense },
		{}
	};

	CHECK(argc >= 3);
	load_key(argv[1]);
	planner = resolve(argv[2], AF_INET, PLANNER_PORT);
	return run_case((const struct test_case *[]) { cases, NULL }, get_stamp, argv[3]);
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "listener.h"
#include "rows.h"

#define STAMP_LIFE_MS	10000

/* Anyone can send us rubbish, and must not fill the log with it. */
#define WARNING_GAP_MS	1000

void listener_open(struct listener *listener, uint16_t port)
{
	*listener = (struct listener) {
		.sock = homa_open(AF_INET6, port, 0) ?: open_socket(AF_INET, port, 0),
		.seen = { json_object_new_object(), json_object_new_object() },
	};
	randombytes_buf(listener->stamp.run, sizeof(listener->stamp.run));
}

static void complain(struct listener *listener, const struct call *call, const char *what,
		     const char *why)
{
	char address[ADDR_TEXT_SIZE];

	if (now_ms() < listener->warned + WARNING_GAP_MS)
		return;
	listener->warned = now_ms();
	warnx("%s %s: %s", what, addr_text(&call->msg.peer, address), why);
}

/* A caller that hears nothing gives up and calls again. */
static void reply(struct listener *listener, const struct call *call, const struct iovec *iov)
{
	if (homa_reply(listener->sock, &call->msg, iov, 1, MSG_DONTWAIT)) {
		complain(listener, call, "cannot answer", homa_strerror(errno));
		homa_refuse(listener->sock, &call->msg);
	}
}

void listener_answer(struct listener *listener, const struct call *call, json_object *answer)
{
	struct iovec sealed;
	struct nonce nonce;

	listener->stamp.ms = now_ms();
	sealed = seal(answer, &listener->stamp, &call->nonce, &nonce);
	reply(listener, call, &sealed);
	free(sealed.iov_base);
	json_object_put(answer);
}

/* A nonce is remembered for at least as long as its stamp is good. */
static bool is_fresh(struct listener *listener, const struct stamp *stamp,
		     const struct nonce *nonce)
{
	char key[2 * sizeof(*nonce) + 1];
	double now = now_ms();

	if (memcmp(stamp->run, listener->stamp.run, sizeof(stamp->run)) ||
	    now > stamp->ms + STAMP_LIFE_MS)
		return false;
	if (now > listener->span_start + STAMP_LIFE_MS) {
		json_object_put(listener->seen[1]);
		listener->seen[1] = listener->seen[0];
		listener->seen[0] = json_object_new_object();
		listener->span_start = now;
	}
	sodium_bin2hex(key, sizeof(key), nonce->bytes, sizeof(*nonce));
	if (get(listener->seen[0], key) || get(listener->seen[1], key))
		return false;
	set_number(listener->seen[0], key, 1);
	return true;
}

bool listener_receive(struct listener *listener, struct call *call, json_object **request)
{
	unsigned char version = SEAL_VERSION;
	const char *fault;
	struct stamp stamp;

	*call = (struct call) {};
	*request = NULL;
	if (homa_recv(listener->sock, &call->msg, MSG_DONTWAIT))
		return call->msg.id;
	if (!homa_is_request(&call->msg)) {
		homa_release(listener->sock, &call->msg);
		return true;
	}
	*request = unseal(&call->msg, &stamp, NULL, &call->nonce, &fault);
	homa_release(listener->sock, &call->msg);
	if (!*request) {
		complain(listener, call, "refused a call from", fault);
		reply(listener, call, &(struct iovec) { &version, sizeof(version) });
	} else if (!is_fresh(listener, &stamp, &call->nonce)) {
		json_object *answer = json_object_new_object();

		set_number(answer, "stale", 1);
		set_text(answer, "error", "the planner took the request for a replay");
		listener_answer(listener, call, answer);
		json_object_put(*request);
		*request = NULL;
	}
	return true;
}

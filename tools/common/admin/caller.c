// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <stdlib.h>

#include "caller.h"
#include "cli.h"
#include "rows.h"

void caller_open(struct caller *caller, const char *planner)
{
	*caller = (struct caller) {};
	caller->planner = resolve(planner ?: getenv("HOMA_PLANNER") ?: "127.0.0.1", AF_UNSPEC,
				  PLANNER_PORT);
	caller->sock = open_socket(caller->planner.sa.sa_family, 0, 0);
	homa_take_large(caller->sock, 0);
}

static void end_call(struct caller *caller)
{
	if (caller->id)
		homa_abort(caller->sock, caller->id, 0);
	caller->id = 0;
	json_object_put(caller->request);
	caller->request = NULL;
}

static void fail(struct caller *caller, const char *why)
{
	char address[ADDR_TEXT_SIZE];

	snprintf(caller->fault, sizeof(caller->fault), "cannot use the planner at %s: %s",
		 addr_text(&caller->planner, address), why);
	end_call(caller);
}

void caller_give_up(struct caller *caller)
{
	fail(caller, "it does not answer");
}

static bool send_request(struct caller *caller)
{
	struct iovec sealed = seal(caller->request, &caller->stamp, NULL, &caller->nonce);

	if (homa_send(caller->sock, &caller->planner.sa, &sealed, 1, 0, &caller->id, MSG_DONTWAIT))
		fail(caller, homa_strerror(errno));
	free(sealed.iov_base);
	return caller->request;
}

bool caller_start(struct caller *caller, json_object *request)
{
	end_call(caller);
	caller->request = request;
	caller->restamped = false;
	return send_request(caller);
}

/* Returns the answer, or NULL if the call has failed or has been made again. */
static json_object *take_answer(struct caller *caller, const struct homa_msg *msg)
{
	const char *fault;
	struct nonce nonce;
	json_object *answer = unseal(msg, &caller->stamp, &caller->nonce, &nonce, &fault);

	if (!answer) {
		fail(caller, fault);
	} else if (get(answer, "stale") && !caller->restamped) {
		caller->restamped = true;
		send_request(caller);
	} else if (get(answer, "error")) {
		snprintf(caller->fault, sizeof(caller->fault), "%s", get_text(answer, "error"));
		make_printable(caller->fault);
		end_call(caller);
	} else {
		end_call(caller);
		return answer;
	}
	json_object_put(answer);
	return NULL;
}

bool caller_finish(struct caller *caller, json_object **answer)
{
	struct homa_msg msg = {};
	int error = homa_recv(caller->sock, &msg, MSG_DONTWAIT) ? errno : 0;
	bool ours = msg.id && msg.id == caller->id;

	*answer = NULL;
	if (ours) {
		caller->id = 0;
		if (error)
			fail(caller, homa_strerror(error));
		else
			*answer = take_answer(caller, &msg);
	}
	homa_release(caller->sock, &msg);
	return ours && !caller->request;
}

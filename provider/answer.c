// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Replies to peers' requests. A reply that finds no send memory is queued. */
#include <errno.h>
#include <stdlib.h>

#include "answer.h"
#include "rpc.h"
#include "send.h"

/*
 * A pull's data is looked up again on each try, because the send that it
 * belongs to may have failed meanwhile and given its buffer back.
 */
static int reply(struct endpoint *ep, const struct call *call)
{
	struct prefix prefix = { .version = WIRE_VERSION, .status = call->status };
	struct iovec iov[1 + IOV_LIMIT] = { { &prefix, sizeof(prefix) } };
	struct homa_msg request = { .id = call->id, .peer = call->from };
	int count = 0;

	if (call->status == WIRE_OK && call->header.prefix.type == WIRE_PULL) {
		count = send_slice(ep, &call->header, iov + 1);
		if (!count)
			prefix.status = WIRE_RESET;
	}
	if (homa_reply(ep->sock, &request, iov, 1 + count, MSG_DONTWAIT))
		return rpc_send_error();
	return 0;
}

/* Returns false if the answer must wait. */
static bool try_answer(struct endpoint *ep, struct call *call)
{
	int error = reply(ep, call);

	/*
	 * If the application's buffer is bad, the peer still needs an answer.
	 */
	if (error && error != EAGAIN) {
		call->status = WIRE_RESET;
		error = reply(ep, call);
	}
	return error != EAGAIN;
}

/* Takes over @call, and frees it once the answer has been sent. */
void answer_call(struct endpoint *ep, struct call *call, enum wire_status status)
{
	call->status = status;
	if (try_answer(ep, call))
		free(call);
	else
		STAILQ_INSERT_TAIL(&ep->unsent_answers, call, link);
}

/* Sends the queued answers, and returns false if some must still wait. */
bool answer_retry(struct endpoint *ep)
{
	struct call *call;

	while ((call = STAILQ_FIRST(&ep->unsent_answers))) {
		if (!try_answer(ep, call))
			return false;
		STAILQ_REMOVE_HEAD(&ep->unsent_answers, link);
		free(call);
	}
	return true;
}

void answer_close(struct endpoint *ep)
{
	struct call *call;

	while ((call = STAILQ_FIRST(&ep->unsent_answers))) {
		STAILQ_REMOVE_HEAD(&ep->unsent_answers, link);
		free(call);
	}
}

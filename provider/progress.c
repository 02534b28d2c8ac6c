// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reads an endpoint's socket, and hands each request and reply to the file that
 * deals with it. Nothing here blocks, and no message stays in the socket's pool
 * once it has been handled.
 */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "answer.h"
#include "log.h"
#include "order.h"
#include "progress.h"
#include "pull.h"
#include "rpc.h"
#include "send.h"
#include "source.h"

/* How many messages to handle before the application gets its turn again. */
#define PROGRESS_BATCH	32

static enum wire_status decode(const struct homa_msg *msg, struct header *header)
{
	struct header raw = {};
	uint64_t payload;

	homa_copy(msg, 0, &raw, sizeof(raw));
	*header = header_swap(raw);
	if (header->prefix.version != WIRE_VERSION)
		return WIRE_BAD_VERSION;
	payload = header_payload(header);
	if (payload > EAGER_MAX || msg->length != sizeof(raw) + payload ||
	    header->length > SSIZE_MAX)
		return WIRE_MALFORMED;
	return WIRE_OK;
}

static void handle_request(struct endpoint *ep, struct call *call)
{
	enum wire_status status = decode(&ep->msg, &call->header);

	call->id = ep->msg.id;
	call->from = ep->msg.peer;
	if (status != WIRE_OK) {
		answer_call(ep, call, status);
		return;
	}
	switch (call->header.prefix.type) {
	case WIRE_EAGER:
	case WIRE_ANNOUNCE:
	case WIRE_PING:
		order_handle(ep, call);
		break;
	case WIRE_DONE:
		send_done(ep, &call->header);
		answer_call(ep, call, WIRE_OK);
		break;
	case WIRE_PULL:
		answer_call(ep, call, WIRE_OK);
		break;
	default:
		answer_call(ep, call, WIRE_MALFORMED);
	}
}

static int reply_error(const struct homa_msg *msg, const struct header *request)
{
	size_t payload = request->prefix.type == WIRE_PULL ? request->length : 0;
	struct prefix prefix = {};

	homa_copy(msg, 0, &prefix, sizeof(prefix));
	if (prefix.status == WIRE_BAD_VERSION || prefix.version != WIRE_VERSION) {
		warn("a peer speaks version %d of the provider's protocol, not %d\n",
		     prefix.version, WIRE_VERSION);
		return EPROTO;
	}
	if (prefix.status == WIRE_RESET)
		return ECONNRESET;
	if (prefix.status != WIRE_OK || prefix.type != WIRE_REPLY ||
	    msg->length != sizeof(prefix) + payload)
		return EPROTO;
	return 0;
}

/* Tells the owner of @rpc how it ended, and frees it. */
static void finish(struct endpoint *ep, struct rpc *rpc, int error)
{
	switch (rpc->header.prefix.type) {
	case WIRE_EAGER:
	case WIRE_ANNOUNCE:
		send_message_ended(ep, rpc, error);
		break;
	case WIRE_PING:
		send_ping_ended(ep, rpc, error);
		break;
	case WIRE_PULL:
		pull_ended(ep, rpc, error);
		break;
	case WIRE_DONE:
		if (error)
			source_fail(ep, rpc->owner, error);
		break;
	}
	free(rpc);
}

static bool handle_next(struct endpoint *ep)
{
	int error;

	/*
	 * Allocate first, so that we never read a request that we cannot
	 * answer.
	 */
	if (!ep->spare_call)
		ep->spare_call = malloc(sizeof(*ep->spare_call));
	if (!ep->spare_call)
		return false;

	error = homa_recv(ep->sock, &ep->msg, MSG_DONTWAIT) ? errno : 0;
	if (!ep->msg.id)
		return false;
	if (!homa_is_request(&ep->msg)) {
		struct rpc *rpc = rpc_take(ep);

		finish(ep, rpc, error ?: reply_error(&ep->msg, &rpc->header));
	} else if (!error) {
		handle_request(ep, ep->spare_call);
		ep->spare_call = NULL;
	}
	return true;
}

static void retry_unsent(struct endpoint *ep)
{
	struct rpc *rpc;
	int error;

	if (!answer_retry(ep))
		return;
	while ((rpc = rpc_retry(ep, &error)))
		finish(ep, rpc, error);
}

void progress_run(struct endpoint *ep)
{
	for (int i = 0; i < PROGRESS_BATCH && handle_next(ep); i++)
		;
	retry_unsent(ep);
	send_progress(ep);
}

/*
 * Returns how long a thread may sleep if nothing arrives. Sleepers are not
 * woken when send memory becomes free, so they poll while anything waits for
 * it.
 */
int progress_patience_ms(const struct endpoint *ep)
{
	if (ep->out_of_send_memory || !TAILQ_EMPTY(&ep->unsent_rpcs) ||
	    !STAILQ_EMPTY(&ep->unsent_answers))
		return 1;
	return PING_MS;
}

/* Makes a last attempt to send what is queued, and forgets the rest. */
void progress_close(struct endpoint *ep)
{
	retry_unsent(ep);
	rpc_close(ep);
	answer_close(ep);
	free(ep->spare_call);
	homa_release(ep->sock, &ep->msg);
}

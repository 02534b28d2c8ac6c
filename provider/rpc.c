// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Requests and replies, and the loop that makes progress. Nothing here blocks,
 * and no message stays in the socket's pool once it has been looked at.
 */
#include "endpoint.h"

/* Messages to handle before the application gets its turn again. */
#define PROGRESS_BATCH	32

void rpc_init(struct endpoint *ep)
{
	TAILQ_INIT(&ep->rpcs);
	TAILQ_INIT(&ep->unsent_rpcs);
	STAILQ_INIT(&ep->unsent_answers);
}

/* The error of a send that failed; EAGAIN if it is worth another try. */
static int send_error(void)
{
	return errno == ENOMEM || errno == ENOBUFS ? EAGAIN : errno;
}

struct rpc *rpc_new(enum wire_type type, uint64_t stream,
		    const union homa_addr *to, void *owner)
{
	struct rpc *rpc = malloc(sizeof(*rpc));

	if (!rpc)
		return NULL;
	*rpc = (struct rpc) {
		.header.prefix = { .version = WIRE_VERSION, .type = type },
		.header.stream = stream,
		.to = to,
		.owner = owner,
	};
	return rpc;
}

/* After an error, @rpc is still the caller's. */
int rpc_try(struct endpoint *ep, struct rpc *rpc, const struct buffer *payload)
{
	struct header header = header_swap(rpc->header);
	struct iovec iov[1 + IOV_LIMIT] = { { &header, sizeof(header) } };
	int count = 1;

	if (payload)
		count += buffer_slice(payload, 0, payload->length, iov + 1);
	if (homa_send(ep->sock, &rpc->to->sa, iov, count, (uintptr_t)rpc,
		      &rpc->id, MSG_DONTWAIT))
		return send_error();
	TAILQ_INSERT_TAIL(&ep->rpcs, rpc, link);
	return 0;
}

/* Any error goes to @rpc->finish, and never from within this call. */
void rpc_start(struct endpoint *ep, struct rpc *rpc)
{
	if (rpc_try(ep, rpc, NULL))
		TAILQ_INSERT_TAIL(&ep->unsent_rpcs, rpc, link);
}

static void cancel_in(struct endpoint *ep, struct rpc_list *list,
		      const void *owner)
{
	struct rpc *rpc, *next;

	for (rpc = TAILQ_FIRST(list); rpc; rpc = next) {
		next = TAILQ_NEXT(rpc, link);
		if (rpc->owner != owner)
			continue;
		if (rpc->id)
			homa_abort(ep->sock, rpc->id, 0);
		TAILQ_REMOVE(list, rpc, link);
		free(rpc);
	}
}

void rpc_cancel(struct endpoint *ep, const void *owner)
{
	cancel_in(ep, &ep->rpcs, owner);
	cancel_in(ep, &ep->unsent_rpcs, owner);
}

/* A pull's data is found anew on each try, since its send may have failed. */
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
		return send_error();
	return 0;
}

/* Returns false if the answer must wait. */
static bool try_answer(struct endpoint *ep, struct call *call)
{
	int error = reply(ep, call);

	/* The application's buffer may be bad; the peer must still hear. */
	if (error && error != EAGAIN) {
		call->status = WIRE_RESET;
		error = reply(ep, call);
	}
	return error != EAGAIN;
}

/* Consumes @call. */
void rpc_answer(struct endpoint *ep, struct call *call, enum wire_status status)
{
	call->status = status;
	if (try_answer(ep, call))
		free(call);
	else
		STAILQ_INSERT_TAIL(&ep->unsent_answers, call, link);
}

static void retry_unsent(struct endpoint *ep)
{
	struct call *call;
	struct rpc *rpc;

	while ((call = STAILQ_FIRST(&ep->unsent_answers))) {
		if (!try_answer(ep, call))
			return;
		STAILQ_REMOVE_HEAD(&ep->unsent_answers, link);
		free(call);
	}
	while ((rpc = TAILQ_FIRST(&ep->unsent_rpcs))) {
		int error;

		TAILQ_REMOVE(&ep->unsent_rpcs, rpc, link);
		error = rpc_try(ep, rpc, NULL);
		if (error == EAGAIN) {
			TAILQ_INSERT_HEAD(&ep->unsent_rpcs, rpc, link);
			return;
		}
		if (error) {
			rpc->finish(ep, rpc, error);
			free(rpc);
		}
	}
}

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
		rpc_answer(ep, call, status);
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
		rpc_answer(ep, call, WIRE_OK);
		break;
	case WIRE_PULL:
		rpc_answer(ep, call, WIRE_OK);
		break;
	default:
		rpc_answer(ep, call, WIRE_MALFORMED);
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

static void handle_reply(struct endpoint *ep, int error)
{
	struct rpc *rpc = (struct rpc *)(uintptr_t)ep->msg.cookie;

	TAILQ_REMOVE(&ep->rpcs, rpc, link);
	rpc->finish(ep, rpc, error ?: reply_error(&ep->msg, &rpc->header));
	free(rpc);
}

static bool handle_next(struct endpoint *ep)
{
	int error;

	/* Take no request that we might lack the memory to answer. */
	if (!ep->spare_call)
		ep->spare_call = malloc(sizeof(*ep->spare_call));
	if (!ep->spare_call)
		return false;

	error = homa_recv(ep->sock, &ep->msg, MSG_DONTWAIT) ? errno : 0;
	if (!ep->msg.id)
		return false;
	if (!homa_is_request(&ep->msg)) {
		handle_reply(ep, error);
	} else if (!error) {
		handle_request(ep, ep->spare_call);
		ep->spare_call = NULL;
	}
	return true;
}

void rpc_progress(struct endpoint *ep)
{
	for (int i = 0; i < PROGRESS_BATCH && handle_next(ep); i++)
		;
	retry_unsent(ep);
	send_progress(ep);
}

/* For how long a thread may sleep if nothing arrives. */
int rpc_patience_ms(const struct endpoint *ep)
{
	if (ep->out_of_send_memory || !TAILQ_EMPTY(&ep->unsent_rpcs) ||
	    !STAILQ_EMPTY(&ep->unsent_answers))
		return 1;
	return PING_MS;
}

/* Forgets the RPCs but does not abort them: socket_close() lets them finish. */
void rpc_close(struct endpoint *ep)
{
	struct call *call;
	struct rpc *rpc;

	retry_unsent(ep);
	TAILQ_CONCAT(&ep->rpcs, &ep->unsent_rpcs, link);
	while ((rpc = TAILQ_FIRST(&ep->rpcs))) {
		TAILQ_REMOVE(&ep->rpcs, rpc, link);
		free(rpc);
	}
	while ((call = STAILQ_FIRST(&ep->unsent_answers))) {
		STAILQ_REMOVE_HEAD(&ep->unsent_answers, link);
		free(call);
	}
	free(ep->spare_call);
	homa_release(ep->sock, &ep->msg);
}

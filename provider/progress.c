// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reads an endpoint's socket, and hands each request and reply to the file that deals
 * with it. No message stays in the socket's pool once it has been handled.
 */
#include <errno.h>
#include <stdlib.h>

#include "address.h"
#include "bulk.h"
#include "clock.h"
#include "failure.h"
#include "land.h"
#include "match.h"
#include "order.h"
#include "progress.h"
#include "rma.h"
#include "stream.h"

/* How many messages to handle before the application gets its turn again. */
#define PROGRESS_BATCH	32

static enum wire_status decode(const struct endpoint *ep, struct call *call)
{
	const struct homa_msg *msg = &ep->msg;
	const struct header *header = &call->header;
	struct header raw = {};

	homa_copy(msg, 0, &raw, sizeof(raw));
	call->header = header_swap(raw);
	call->id = msg->id;
	call->from = msg->peer;
	call->offered = msg->kind == HOMA_OFFER;
	call->data = buffer_of_msg(msg, sizeof(raw));

	if (header->prefix.version != WIRE_VERSION)
		return WIRE_BAD_VERSION;
	if (header->length > LENGTH_MAX ||
	    homa_length(msg) != sizeof(raw) + header_payload(header) ||
	    (call->offered && header_in_stream(header)))
		return WIRE_MALFORMED;
	if (header->mark && header->mark != address_mark(&ep->name))
		return WIRE_MISDIRECTED;
	return WIRE_OK;
}

static void handle_request(struct endpoint *ep)
{
	struct call call = {};
	enum wire_status status = decode(ep, &call);
	enum wire_type type = call.header.prefix.type;

	if (status == WIRE_BAD_VERSION && !ep->version_reported) {
		fail_version(&call.from, call.header.prefix.version);
		ep->version_reported = true;
	}
	if (status != WIRE_OK)
		call_answer(ep, &call, status, NULL);
	else if (header_in_stream(&call.header) || type == WIRE_PING)
		order_handle(ep, &call);
	else if (type == WIRE_CLEAR)
		bulk_handle_clear(ep, &call);
	else if (type == WIRE_PAYLOAD)
		land_handle_payload(ep, &call);
	else if (type == WIRE_WRITE || type == WIRE_READ)
		rma_handle(ep, &call);
	else
		call_answer(ep, &call, WIRE_MALFORMED, NULL);
}

static void handle_reply(struct endpoint *ep, int error)
{
	struct outcome outcome;
	struct rpc *rpc = rpc_take(ep, error, &outcome);

	if (header_in_stream(&rpc->header))
		stream_ended(ep, rpc, &outcome);
	else if (rpc->header.prefix.type == WIRE_PING)
		stream_ping_ended(ep, rpc, &outcome);
	else if (rpc->header.prefix.type == WIRE_CLEAR)
		land_clear_ended(ep, rpc, &outcome);
	else
		bulk_ended(ep, rpc, &outcome);
	free(rpc);
}

/* The kernel has given back what we lent it for a peer's request. */
static void handle_return(struct endpoint *ep, struct call *call, int error)
{
	TAILQ_REMOVE(&ep->lending, call, link);
	if (call->header.prefix.type == WIRE_PAYLOAD)
		land_placed(ep, call, error);
	else if (call->header.prefix.type == WIRE_WRITE)
		rma_placed(ep, call, error);
	free(call);
}

static bool handle_next(struct endpoint *ep)
{
	const struct homa_msg *msg = &ep->msg;
	int error = homa_recv(ep->sock, &ep->msg, MSG_DONTWAIT) ? errno : 0;

	if (!msg->id)
		return false;
	if (msg->id & 1) {
		if (msg->cookie)
			handle_return(ep, (struct call *)(uintptr_t)msg->cookie, error);
		else if (error)
			land_offer_failed(ep);
		else
			handle_request(ep);
	} else if (msg->kind == HOMA_OFFER && !error) {
		/* We have named the place for every reply that may be so long. */
		homa_abort(ep->sock, msg->id, EPROTO);
	} else {
		handle_reply(ep, error);
	}
	return true;
}

void progress_run(struct endpoint *ep)
{
	int64_t now;

	if (ep->state != ENDPOINT_ENABLED && ep->state != ENDPOINT_CLOSING)
		return;
	ep->short_of_memory = false;
	for (int i = 0; i < PROGRESS_BATCH && handle_next(ep); i++)
		;
	now = now_ms();
	if (now >= ep->next_tick) {
		ep->next_tick = now + TICK_MS;
		stream_tick(ep);
		order_tick(ep);
		land_tick(ep);
	}
	call_retry(ep);
	land_progress(ep);
	stream_progress(ep);
}

/* Closes the socket, which gives back every buffer, and then frees all that used it. */
void progress_close(struct endpoint *ep)
{
	homa_release(ep->sock, &ep->msg);
	for (size_t i = 0; i < sizeof(ep->bindings) / sizeof(*ep->bindings); i++)
		waiter_unbind(&ep->bindings[i]);
	homa_close(ep->sock);
	LIST_REMOVE(ep, in_domain);

	while (!TAILQ_EMPTY(&ep->lending))
		handle_return(ep, TAILQ_FIRST(&ep->lending), ECANCELED);
	call_free_all(&ep->unanswered);
	rpc_close(ep);
	send_close(ep);
	match_close(ep);
	source_close(ep);
	peer_close(ep);
}

void progress_bound(const struct waiter *waiter)
{
	struct binding *binding;

	LIST_FOREACH(binding, &waiter->bindings, link)
		progress_run(binding->ep);
}

/*
 * Returns how long a thread may sleep if nothing arrives. Sleepers are not woken when
 * memory becomes free, so they poll while anything waits for it.
 */
static int patience_ms(const struct waiter *waiter)
{
	struct binding *binding;

	LIST_FOREACH(binding, &waiter->bindings, link)
		if (binding->ep->short_of_memory)
			return 1;
	return TICK_MS;
}

/* Makes progress until @done, and sleeps without the domain's lock. Negative is no limit. */
void progress_until(struct waiter *waiter, int timeout_ms, bool (*done)(void *arg), void *arg)
{
	/* The clock is rounded down, and the wait must not be cut short. */
	int64_t deadline = timeout_ms < 0 ? INT64_MAX : now_ms() + timeout_ms + !!timeout_ms;

	while (!done(arg)) {
		int64_t left;

		progress_bound(waiter);
		left = deadline - now_ms();
		if (done(arg) || left <= 0)
			return;
		waiter_sleep(waiter, MIN(left, patience_ms(waiter)));
	}
}

/* Lets the application sleep on the descriptor, unless there is @news. Takes the domain's lock. */
int progress_trywait(struct waiter *waiter, bool (*news)(void *arg), void *arg)
{
	int error = EAGAIN;

	if (waiter->epoll_fd < 0)
		return EINVAL;
	pthread_mutex_lock(&waiter->domain->lock);
	progress_bound(waiter);
	if (!news(arg)) {
		waiter_arm(waiter, patience_ms(waiter));
		error = 0;
	}
	pthread_mutex_unlock(&waiter->domain->lock);
	return error;
}

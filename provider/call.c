// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Answers peers' requests, and tracks the buffers that the kernel borrows for them. */
#include <errno.h>
#include <stdlib.h>

#include "call.h"
#include "rpc.h"

/* Returns a copy of @call, with a copy of @data if that is not NULL. */
struct call *call_keep(const struct call *call, const struct buffer *data)
{
	size_t length = data ? data->length : 0;
	struct call *kept = malloc(sizeof(*kept) + length);

	if (!kept)
		return NULL;
	*kept = *call;
	kept->data = buffer_of(kept->bytes, length);
	if (data)
		buffer_flatten(kept->bytes, data);
	return kept;
}

void call_free_all(struct call_list *list)
{
	struct call *call;

	while ((call = TAILQ_FIRST(list))) {
		TAILQ_REMOVE(list, call, link);
		free(call);
	}
}

void call_refuse(struct endpoint *ep, const struct call *call)
{
	homa_refuse(ep->sock, &(struct homa_msg) { .id = call->id, .peer = call->from });
}

bool call_is_abandoned(struct endpoint *ep, const struct call *call)
{
	return !homa_time_left(ep->sock, &(struct homa_msg) { .id = call->id, .peer = call->from });
}

/* Clears MSG_ZEROCOPY from @flags unless the kernel has borrowed @call and @result. */
static int reply(struct endpoint *ep, struct call *call, const struct buffer *result, int *flags)
{
	struct homa_msg request = { .id = call->id, .peer = call->from };
	struct iovec iov[1 + IOV_LIMIT];
	struct homa_out out = {
		.request = &request,
		.iov = iov,
		.iovcnt = buffer_prepend(iov, &call->sent, sizeof(call->sent), result),
		.flags = *flags,
		.cookie = *flags ? (uintptr_t)call : 0,
	};
	int error;

	call->reply.prefix.version = WIRE_VERSION;
	call->sent = reply_swap(call->reply);
	error = rpc_send(ep, &out);
	*flags = error ? 0 : out.flags;

	/* The peer must not be left waiting. */
	if (error && error != EAGAIN)
		call_refuse(ep, call);
	return error;
}

/*
 * Answers now or later, with @result as it is now. Returns false if the call had to be
 * refused instead, as an offer always is.
 */
bool call_answer(struct endpoint *ep, struct call *call, enum wire_status status,
		 const struct buffer *result)
{
	struct call *kept = NULL;
	int flags = 0;

	call->reply.prefix.status = status;
	if (!call->offered) {
		int error = reply(ep, call, result, &flags);

		if (error != EAGAIN)
			return !error;
		kept = call_keep(call, result);
	}
	if (!kept) {
		call_refuse(ep, call);
		return false;
	}
	kept->region = NULL;
	TAILQ_INSERT_TAIL(&ep->unanswered, kept, link);
	return true;
}

/* Takes over a kept answer, and returns false if it must wait. */
static bool send_kept(struct endpoint *ep, struct call *kept)
{
	int flags = kept->region ? MSG_ZEROCOPY : 0;

	if (reply(ep, kept, &kept->data, &flags) == EAGAIN) {
		TAILQ_INSERT_HEAD(&ep->unanswered, kept, link);
		return false;
	}
	if (flags)
		TAILQ_INSERT_TAIL(&ep->lending, kept, link);
	else
		free(kept);
	return true;
}

/* Answers straight from @result, which lies in @call->region. */
void call_lend(struct endpoint *ep, struct call *call, const struct buffer *result)
{
	struct call *kept = call_keep(call, NULL);

	if (!kept) {
		call_refuse(ep, call);
		return;
	}
	kept->data = *result;
	send_kept(ep, kept);
}

void call_retry(struct endpoint *ep)
{
	struct call *kept;

	while ((kept = TAILQ_FIRST(&ep->unanswered))) {
		TAILQ_REMOVE(&ep->unanswered, kept, link);
		if (!send_kept(ep, kept))
			return;
	}
}

/*
 * Has the kernel place a payload, and takes over @completion until it has reported on that.
 * After an error the offer is over, and @completion is still the caller's.
 */
int call_accept(struct endpoint *ep, const struct call *offer, const struct buffer *into,
		struct completion *completion)
{
	struct homa_msg msg = { .id = offer->id, .peer = offer->from };
	struct call *kept = call_keep(offer, NULL);
	struct iovec iov[1 + IOV_LIMIT];
	int error = ENOMEM;

	if (kept) {
		int count = buffer_prepend(iov, &kept->placed, sizeof(kept->placed), into);

		error = homa_accept(ep->sock, &msg, iov, count, (uintptr_t)kept) ? errno : 0;
	}
	if (error) {
		call_refuse(ep, offer);
		free(kept);
		return error;
	}
	kept->offered = false;
	kept->completion = completion;
	TAILQ_INSERT_TAIL(&ep->lending, kept, link);
	return 0;
}

/* Gives up the calls that use @region, or with NULL any memory of the application's. */
void call_revoke(struct endpoint *ep, const struct region *region)
{
	struct call *call;

	TAILQ_FOREACH(call, &ep->unanswered, link) {
		if (call->region && (!region || call->region == region)) {
			call->reply.prefix.status = WIRE_DENIED;
			call->data = (struct buffer) {};
			call->region = NULL;
		}
	}
	TAILQ_FOREACH(call, &ep->lending, link)
		if (!region || call->region == region)
			call_refuse(ep, call);
}

bool call_borrows(const struct endpoint *ep, const struct region *region)
{
	struct call *call;

	TAILQ_FOREACH(call, &ep->lending, link)
		if (call->region == region)
			return true;
	return false;
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Fetches the payload of announced messages, a few pieces at a time. */
#include <errno.h>
#include <sys/param.h>

#include "pull.h"
#include "socket.h"

/*
 * These limit the pulls in flight from one source. A transfer's first pull has
 * the higher limit, so that it need not wait for the pulls of a longer one.
 */
#define SOURCE_PULLS	4
#define FIRST_PULLS	8

/*
 * This many pulls fill half of the pool. Beyond that, a source with no pull in
 * flight still gets a short one, because the senders that hold the rest may not
 * be making progress and must not block it.
 */
#define ENDPOINT_PULLS	(POOL_BYTES / 2 / (int)PULL_MAX)
#define SHORT_PULL	(HOMA_BPAGE_SIZE - sizeof(struct prefix))

static size_t unrequested(const struct receive *receive)
{
	return receive->completion.entry.len - receive->requested;
}

/*
 * Tells the sender that message @seq needs no more pulls, so its send
 * completes.
 */
void pull_finish(struct endpoint *ep, struct source *source, uint64_t seq)
{
	struct rpc *rpc;

	if (source->error)
		return;
	rpc = rpc_new(WIRE_DONE, source->stream, &source->addr, source);
	if (!rpc) {
		source_fail(ep, source, ENOMEM);
		return;
	}
	rpc->header.seq = seq;
	rpc_start(ep, rpc);
}

/* Returns how many bytes the next pull for @receive may ask for, if any. */
static size_t allowance(const struct endpoint *ep, const struct source *source,
			const struct receive *receive)
{
	if (ep->pulls >= ENDPOINT_PULLS)
		return source->pulls ? 0 : SHORT_PULL;
	if (source->pulls >= (receive->requested ? SOURCE_PULLS : FIRST_PULLS))
		return 0;
	return PULL_MAX;
}

static void pull_more(struct endpoint *ep, struct source *source)
{
	struct receive *receive;

	while ((receive = TAILQ_FIRST(&source->to_pull))) {
		size_t most = allowance(ep, source, receive);
		struct rpc *rpc;

		if (!most)
			return;
		rpc = rpc_new(WIRE_PULL, source->stream, &source->addr, source);
		if (!rpc) {
			source_fail(ep, source, ENOMEM);
			return;
		}
		rpc->header.seq = receive->seq;
		rpc->header.offset = receive->requested;
		rpc->header.length = MIN(unrequested(receive), most);
		rpc->operation = receive;
		receive->requested += rpc->header.length;
		source->pulls++;
		ep->pulls++;
		if (!unrequested(receive)) {
			TAILQ_REMOVE(&source->to_pull, receive, link);
			TAILQ_INSERT_TAIL(&source->pulled, receive, link);
		}
		rpc_start(ep, rpc);
	}
}

/* Unless there is an error, the data that @rpc asked for is in @ep->msg. */
void pull_ended(struct endpoint *ep, struct rpc *rpc, int error)
{
	struct receive *receive = rpc->operation;
	struct source *source = rpc->owner;

	if (error) {
		source_fail(ep, source, error);
		return;
	}
	source->pulls--;
	ep->pulls--;
	buffer_fill(&receive->buffer, rpc->header.offset, rpc->header.length,
		    &ep->msg, sizeof(struct prefix));
	receive->received += rpc->header.length;
	if (receive->received == receive->completion.entry.len) {
		TAILQ_REMOVE(&source->pulled, receive, link);
		pull_finish(ep, source, receive->seq);
		receive_complete(ep, receive, 0);
	}
	pull_more(ep, source);
}

/* Takes over @receive. The transfer with the fewest bytes to request goes first. */
void pull_start(struct endpoint *ep, struct source *source,
		struct receive *receive)
{
	struct receive *before = TAILQ_LAST(&source->to_pull, receive_list);

	if (!unrequested(receive))
		pull_finish(ep, source, receive->seq);
	if (!unrequested(receive) || source->error) {
		receive_complete(ep, receive, source->error);
		return;
	}
	while (before && unrequested(before) > unrequested(receive))
		before = TAILQ_PREV(before, receive_list, link);
	if (before)
		TAILQ_INSERT_AFTER(&source->to_pull, before, receive, link);
	else
		TAILQ_INSERT_HEAD(&source->to_pull, receive, link);
	pull_more(ep, source);
}

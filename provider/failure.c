// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Tells the application that sending has failed. A message that was injected, or whose
 * send has completed, has no completion left to carry that, so its loss fails
 * the peer's other operations.
 */
#include <errno.h>

#include "address.h"
#include "failure.h"
#include "log.h"
#include "match.h"

void fail_version(const union homa_addr *addr, int version)
{
	char text[ADDRESS_TEXT_SIZE];

	tell(true, "%s speaks version %d of the provider's protocol, and we speak %d: %s",
	     address_name(addr, text), version, WIRE_VERSION,
	     "install one release of the provider on all of a job's hosts");
}

static bool is_other_version(const struct outcome *outcome)
{
	const struct prefix *prefix = &outcome->reply.prefix;

	return prefix->status == WIRE_BAD_VERSION ||
	       (prefix->version && prefix->version != WIRE_VERSION);
}

/* Aloud if messages were @lost, or if the peer has never been reached. */
static void explain_error(const struct endpoint *ep, const struct peer *peer, int error, bool lost)
{
	bool unreached = !peer->reached && error != EFAULT;
	char from[ADDRESS_TEXT_SIZE], to[ADDRESS_TEXT_SIZE];

	tell(lost || unreached, "%s from %s to %s: %s%s",
	     lost ? "messages were lost" : "cannot send", address_name(&ep->name, from),
	     address_name(&peer->addr, to), homa_strerror(error),
	     unreached ? "; if that is the wrong network, set FI_HOMA_IFACE" : "");
}

void fail_explain(struct endpoint *ep, struct peer *peer, const struct outcome *outcome, bool lost)
{
	char to[ADDRESS_TEXT_SIZE];

	if (is_other_version(outcome)) {
		fail_version(&peer->addr, outcome->reply.prefix.version);
	} else if (outcome->reply.prefix.status == WIRE_MISDIRECTED) {
		tell(true, "%s is not the endpoint that was meant: %s",
		     address_name(&peer->addr, to),
		     "if several hosts have that address, name another interface in FI_HOMA_IFACE");
	} else {
		explain_error(ep, peer, outcome->error, lost);
		return;
	}
	/* The job cannot work, so do not let it wait for some other peer. */
	match_report_loss(ep, &ep->anyone, outcome->error, false);
}

/* Fails one operation, whose loss leaves no gap in the stream. This may free @send. */
void fail_send(struct endpoint *ep, struct send *send, const struct outcome *outcome)
{
	if (send->ended)
		return;
	if (outcome->error != EACCES)
		fail_explain(ep, send->peer, outcome, send->completion.unseen);
	if (send->completion.unseen)
		match_report_loss(ep, &send->peer->inbox, outcome->error, false);
	send_end(ep, send, outcome->error);
}

static bool has_completed(const struct rpc *rpc)
{
	return rpc->header.prefix.type == WIRE_EAGER && !rpc->send;
}

/* A peer that has closed may have answered a payload first, so that RPC must decide. */
static bool may_have_landed(const struct send *send, const struct outcome *outcome)
{
	return send->bulk && send->rpcs == 1 &&
	       (outcome->error == ENOTCONN || outcome->reply.prefix.status == WIRE_RESET);
}

/*
 * The receiver accepts requests only in order, so once one is lost, all that is pending
 * has to fail. The next send starts a new stream.
 */
void fail_stream(struct endpoint *ep, const struct rpc *failed, const struct outcome *outcome)
{
	bool lost = has_completed(failed), told = false;
	struct peer *peer = failed->peer;
	struct send *send, *next;
	struct rpc *rpc;

	LIST_FOREACH(rpc, &peer->rpcs, link) {
		if (rpc->header.stream == peer->stream &&
		    (header_in_stream(&rpc->header) || rpc->header.prefix.type == WIRE_PING)) {
			lost |= has_completed(rpc);
			rpc_abort(ep, rpc);
		}
	}
	for (send = TAILQ_FIRST(&peer->sends); send; send = next) {
		next = TAILQ_NEXT(send, link);
		if (send->ended || may_have_landed(send, outcome))
			continue;
		lost |= send->completion.unseen;
		told |= !send->completion.unseen;
		send_end(ep, send, outcome->error);
	}
	fail_explain(ep, peer, outcome, lost);
	if (lost)
		match_report_loss(ep, &peer->inbox, outcome->error, told);
	peer_begin_stream(peer);
}

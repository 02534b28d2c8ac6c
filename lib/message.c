// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Filling, reading and emptying a struct homa_msg. It cannot grow, so a message
 * with no pieces uses their space: the first holds a length of 4 GiB or more, and
 * the last ones hold an offer's head.
 */
#include <assert.h>

#include "internal.h"

#define HEAD_OFFSET	(sizeof(struct iovec[HOMA_MAX_BPAGES]) - HOMA_HEAD_BYTES)

/* What programs were built with, before there were kinds */
struct first_msg {
	uint64_t id;
	uint64_t cookie;
	union homa_addr peer;
	uint32_t length;
	int iovcnt;
	struct iovec iov[HOMA_MAX_BPAGES];
};

static_assert(sizeof(struct homa_msg) == sizeof(struct first_msg), "callers allocate it");
static_assert(offsetof(struct homa_msg, id) == offsetof(struct first_msg, id), "moved");
static_assert(offsetof(struct homa_msg, cookie) == offsetof(struct first_msg, cookie), "moved");
static_assert(offsetof(struct homa_msg, peer) == offsetof(struct first_msg, peer), "moved");
static_assert(offsetof(struct homa_msg, length) == offsetof(struct first_msg, length), "moved");
static_assert(offsetof(struct homa_msg, iov) == offsetof(struct first_msg, iov), "moved");
#if defined(__LP64__) || __BYTE_ORDER__ != __ORDER_BIG_ENDIAN__
static_assert(offsetof(struct homa_msg, iovcnt) == offsetof(struct first_msg, iovcnt), "moved");
#endif
static_assert(sizeof(union homa_addr) == sizeof(union homa_peer_addr), "they are copied whole");
static_assert(!(HOMA_MESSAGE - HOMA_EVENT_POOL) && !(HOMA_PLACED - HOMA_EVENT_PLACED) &&
	      !(HOMA_OFFER - HOMA_EVENT_OFFER) && !(HOMA_SENT - HOMA_EVENT_SENT),
	      "kinds are passed on as they are");

static void describe(const struct homa_event *event, struct homa_msg *msg)
{
	bool is_failed_call = event->error && !(event->id & 1);
	uint64_t length = event->length;

	/* Of failures, only a response that was too long has a length. */
	if (event->error && (event->error != EMSGSIZE || event->kind == HOMA_EVENT_SENT))
		length = 0;
	msg->id = event->id;
	msg->cookie = event->completion_cookie;
	memcpy(&msg->peer, &event->peer, sizeof(msg->peer));
	msg->length = length < UINT32_MAX ? length : UINT32_MAX;
	msg->iovcnt = 0;
	msg->kind = is_failed_call ? HOMA_MESSAGE : event->kind;
	msg->error = event->error;
	msg->iov[0] = (struct iovec){ NULL, length };
	if (event->kind == HOMA_EVENT_OFFER && !event->error)
		memcpy((char *)msg->iov + HEAD_OFFSET, event->head, HOMA_HEAD_BYTES);
}

/* Tells a failure that the program has no reason to expect. */
static bool is_unwanted(const struct homa_socket *sock, const struct homa_event *event,
			enum intake_outcome outcome)
{
	/* We do not know which requests were zero-copy, and those need their last event. */
	if (!(event->id & 1))
		return outcome == INTAKE_SILENCED && !sock->lends_requests;
	if (outcome != INTAKE_UNKNOWN)
		return true;
	/* A request may fail while another thread is still about to accept it. */
	return event->kind == HOMA_EVENT_PLACED && event->length <= sock->least_offer_above;
}

/* Returns false, with @msg untouched, for an event that only the library needs. */
bool libhoma_deliver(struct homa_socket *sock, const struct homa_event *event,
		     struct homa_msg *msg, bool in_call)
{
	enum intake_outcome outcome = INTAKE_UNKNOWN;
	void *bytes = NULL;

	if (is_in_pool(event)) {
		deliver_from_pool(sock, event, msg);
		return true;
	}
	if (event->kind == HOMA_EVENT_OFFER && !event->error) {
		if (in_call || event->length <= sock->offer_above) {
			libhoma_intake_offer(sock, event);
			return false;
		}
	} else if (event->kind != HOMA_EVENT_SENT) {
		outcome = libhoma_intake_end(sock->intake, event, &bytes);
		if (event->error && !in_call && is_unwanted(sock, event, outcome))
			return false;
	}

	describe(event, msg);
	if (bytes) {
		msg->kind = HOMA_MESSAGE;
		msg->iov[0].iov_base = bytes;
		msg->iovcnt = 1;
	}
	return true;
}

size_t homa_length(const struct homa_msg *msg)
{
	return sizeof(size_t) > 4 && msg->length == UINT32_MAX ? msg->iov[0].iov_len : msg->length;
}

size_t homa_copy(const struct homa_msg *msg, size_t offset, void *dest,
		 size_t length)
{
	const struct iovec *piece = msg->iov;
	int pieces = msg->iovcnt;
	struct iovec head;
	size_t done = 0;

	if (msg->kind == HOMA_OFFER && !msg->error) {
		head.iov_base = (char *)msg->iov + HEAD_OFFSET;
		head.iov_len = msg->length < HOMA_HEAD_BYTES ? msg->length : HOMA_HEAD_BYTES;
		piece = &head;
		pieces = 1;
	}
	for (; pieces > 0 && done < length; pieces--, piece++) {
		size_t bytes;

		if (offset >= piece->iov_len) {
			offset -= piece->iov_len;
			continue;
		}
		bytes = piece->iov_len - offset;
		if (bytes > length - done)
			bytes = length - done;
		memcpy((char *)dest + done, (char *)piece->iov_base + offset, bytes);
		done += bytes;
		offset = 0;
	}
	return done;
}

int homa_release(struct homa_socket *sock, struct homa_msg *msg)
{
	struct homa_release_args args = {};
	int pieces = list_pieces(sock, msg, args.bpage_offsets);

	mark_released(msg);
	if (pieces < 0)
		return libhoma_intake_release(sock->intake, msg->iov[0].iov_base);
	args.num_bpages = pieces;
	return pieces ? ioctl(sock->fd, HOMAIOCRELEASE, &args) : 0;
}

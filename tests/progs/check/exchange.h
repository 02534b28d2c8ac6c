/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The interface for messages of any size, without libhoma. */
#ifndef EXCHANGE_H
#define EXCHANGE_H

#include "buffer.h"
#include "host.h"

/* For expect_event(): the RPC must have failed, for whatever reason. */
#define ANY_ERROR	(-1)

/* Like the system calls, these return -1 and set errno. */
int set_large(const struct endpoint *end, u64 limit, u64 offer_above);
int submit(const struct endpoint *end, struct homa_send_op *op);
int get_event(const struct endpoint *end, const struct homa_send_op *only,
	      struct homa_event *event, long timeout_ms);
int release_event(const struct endpoint *end, const struct homa_event *event);

/* Without @into, this refuses the offer or gives up the request. */
int accept_offer(const struct endpoint *end, const struct homa_event *offer,
		 const struct buffer *into, u64 cookie);

/* Any message is taken, and a large one is offered. */
void take_large(const struct endpoint *end);

/* @into may be NULL. */
struct homa_send_op request_op(union address to, const struct buffer *data,
			       const struct buffer *into, u32 flags);
struct homa_send_op reply_op(const struct homa_event *request, const struct buffer *data,
			     u32 flags);

/* The @kind of a failure is not checked. */
void check_event(const struct homa_event *event, int kind, int error);
struct homa_event expect_event(const struct endpoint *end, const struct homa_send_op *only,
			       int kind, int error);

/* The message is in the pool, and is the woven one with that tag. */
void check_pooled(const struct endpoint *end, const struct homa_event *event, u32 tag);

/* Of the current host, by the module's counters */
long pinned_pages(void);

#endif

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/ethernet.h>

#include "egress.h"
#include "fabric.h"

/* fq's defaults, in frames */
#define QUANTUM		2
#define FIRST_QUANTUM	10
#define MAX_BYPASSING	8

static void append(struct flow_list *list, struct flow *flow)
{
	flow->next = NULL;
	*(list->first ? &list->last->next : &list->first) = flow;
	list->last = flow;
}

/* Deficit round robin, in which a flow that has just woken goes first. */
static struct frame *choose(struct egress *egress)
{
	int full_frame = config.mtu + ETH_HLEN;

	if (egress->bypassing) {
		egress->bypassing--;
		return fifo_take(&egress->bypass);
	}
	while (egress->fresh.first || egress->old.first) {
		struct flow_list *list = egress->fresh.first ? &egress->fresh : &egress->old;
		struct flow *flow = list->first;
		bool has_credit = flow->spent < FIRST_QUANTUM * full_frame;

		if (has_credit && flow->frames.first) {
			flow->spent += flow->frames.first->bytes;
			return fifo_take(&flow->frames);
		}
		list->first = flow->next;
		if (!has_credit)
			flow->spent -= QUANTUM * full_frame;

		/* A fresh flow that runs dry waits one round before it can be fresh again. */
		flow->listed = !has_credit || (list == &egress->fresh && egress->old.first);
		if (flow->listed)
			append(&egress->old, flow);
	}
	return NULL;
}

void egress_run(struct egress *egress)
{
	for (;;) {
		struct frame *frame = egress->chosen ?: choose(egress);

		egress->chosen = frame;
		if (!frame || !bucket_take(&egress->bucket, frame->bytes))
			return;
		egress->chosen = NULL;
		if (frame->ticket.bytes)
			egress->complete(egress, frame->ticket);
		fabric_carry(frame);
	}
}

static void refilled(struct event *event)
{
	egress_run(container_of(event, struct egress, bucket.refilled));
}

void egress_init(struct egress *egress, egress_callback *complete)
{
	*egress = (struct egress) {
		.bucket = bucket_new(config.mbps, refilled),
		.complete = complete,
	};
}

void egress_enqueue(struct egress *egress, struct flow *flow, struct frame *frame)
{
	if (!egress->fresh.first && !egress->old.first && egress->bypassing < MAX_BYPASSING) {
		egress->bypassing++;
		fifo_add(&egress->bypass, frame);
		return;
	}
	fifo_add(&flow->frames, frame);
	if (!flow->listed)
		append(&egress->fresh, flow);
	flow->listed = true;
}

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A host's way out, as in the rig: tbf over fq, which ignores Homa's priorities. */
#ifndef SIM_EGRESS_H
#define SIM_EGRESS_H

#include "bucket.h"
#include "frame.h"

/* All zeros is a flow that has never sent. */
struct flow {
	struct fifo frames;
	struct flow *next;
	int spent;		/* bytes, less the quanta that it has been given */
	bool listed;
};

struct flow_list {
	struct flow *first, *last;
};

struct egress;
typedef void egress_callback(struct egress *egress, struct ticket ticket);

struct egress {
	struct bucket bucket;
	struct frame *chosen;		/* is waiting for tokens, and cannot be overtaken */
	struct fifo bypass;		/* frames that came while no flow was listed */
	int bypassing;
	struct flow_list fresh, old;
	egress_callback *complete;
};

/* @complete is called when a frame with a ticket leaves. It must not send. */
void egress_init(struct egress *egress, egress_callback *complete);

/* Queue all the frames of a batch, and then run. */
void egress_enqueue(struct egress *egress, struct flow *flow, struct frame *frame);
void egress_run(struct egress *egress);

#endif

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A switch's output port: strict priorities, ECN marks, and no limit on its queues. */
#ifndef SIM_PORT_H
#define SIM_PORT_H

#include "bucket.h"
#include "frame.h"

struct level {
	u64 now, peak;
};

struct port {
	struct bucket bucket;
	struct fifo queues[HOMA_PRIORITIES];
	u32 occupied;			/* a bit for each queue */
	struct level bytes, frames;
	struct level *switch_bytes;
	u64 marks;
	void (*forward)(struct frame *frame);
};

void port_init(struct port *port, double mbps, struct level *switch_bytes,
	       void (*forward)(struct frame *frame));
void port_enqueue(struct port *port, struct frame *frame);

#endif

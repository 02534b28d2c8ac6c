/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Ethernet frames, and queues of them. */
#ifndef SIM_FRAME_H
#define SIM_FRAME_H

#include "wire.h"

/* What to report when a frame leaves its host, unless @bytes is 0 */
struct ticket {
	u32 bytes;
	bool burst;
};

struct frame {
	struct frame *next;
	u64 arrives;		/* at the end of its delay line */
	u16 from, to;		/* hosts */
	u16 label;		/* selects a spine */
	u16 bytes;
	u8 priority;
	u8 hops;		/* switches passed */
	bool marked;
	struct ticket ticket;
	void *rpc;		/* at the receiver, which needs no table */
	u8 header[HOMA_MAX_HEADER];
};

/* All zeros is an empty queue. */
struct fifo {
	struct frame *first, *last;
};

static inline void fifo_add(struct fifo *fifo, struct frame *frame)
{
	frame->next = NULL;
	*(fifo->first ? &fifo->last->next : &fifo->first) = frame;
	fifo->last = frame;
}

static inline struct frame *fifo_take(struct fifo *fifo)
{
	struct frame *frame = fifo->first;

	if (frame)
		fifo->first = frame->next;
	return frame;
}

/* Only the header is left uninitialised. */
struct frame *frame_alloc(void);
void frame_free(struct frame *frame);

#endif

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "base.h"
#include "frame.h"

/* The last frame to be freed is the next to be used, while it is still in the cache. */
static struct frame *spare;

struct frame *frame_alloc(void)
{
	struct frame *frame = spare ?: zalloc(1, sizeof(*frame));

	spare = frame->next;
	memset(frame, 0, offsetof(struct frame, header));
	return frame;
}

void frame_free(struct frame *frame)
{
	frame->next = spare;
	spare = frame;
}

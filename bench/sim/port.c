// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/ethernet.h>

#include "port.h"

static void change(struct level *level, int amount)
{
	level->now += amount;
	level->peak = max(level->peak, level->now);
}

static void count(struct port *port, const struct frame *frame, int sign)
{
	change(&port->frames, sign);
	change(&port->bytes, sign * frame->bytes);
	change(port->switch_bytes, sign * frame->bytes);
}

/* As in the rig, a frame that is waiting for tokens can still be overtaken. */
static void drain(struct port *port)
{
	while (port->occupied) {
		int best = fls(port->occupied) - 1;
		struct frame *frame = port->queues[best].first;

		if (!bucket_take(&port->bucket, frame->bytes))
			return;
		fifo_take(&port->queues[best]);
		if (!port->queues[best].first)
			port->occupied &= ~BIT(best);
		count(port, frame, -1);
		port->forward(frame);
	}
}

static void refilled(struct event *event)
{
	drain(container_of(event, struct port, bucket.refilled));
}

void port_init(struct port *port, double mbps, struct level *switch_bytes,
	       void (*forward)(struct frame *frame))
{
	*port = (struct port) {
		.bucket = bucket_new(mbps, refilled),
		.switch_bytes = switch_bytes,
		.forward = forward,
	};
}

void port_enqueue(struct port *port, struct frame *frame)
{
	int queue = frame->priority * config.queues / HOMA_PRIORITIES;
	bool is_next = queue >= fls(port->occupied);

	if (config.ecn && port->bytes.now > config.ecn * (config.mtu + ETH_HLEN)) {
		frame->marked = true;
		port->marks++;
	}
	fifo_add(&port->queues[queue], frame);
	port->occupied |= BIT(queue);
	count(port, frame, 1);
	if (is_next)
		drain(port);
}

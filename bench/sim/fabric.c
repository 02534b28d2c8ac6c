// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "base.h"
#include "fabric.h"
#include "port.h"

static struct port *to_hosts;
static struct port *to_spines, *to_racks;	/* by rack, then by spine */
static struct level *rack_bytes, *spine_bytes;
static int rack_size, core_links;

/* All the delay lines are as long, so one queue keeps their frames in order of arrival. */
static struct fifo in_flight;
static u64 delay_ps;

/* Stands for a switch's hash of addresses and ports. */
static int spine_for(const struct frame *frame)
{
	u64 key = (u64)frame->from << 32 | (u64)frame->to << 16 | frame->label;

	for (int round = 0; round < 3; round++)
		key = (key ^ key >> 29) * 0x9e3779b97f4a7c15;
	return (key >> 32) % config.spines;
}

static struct port *next_port(const struct frame *frame)
{
	int from = frame->from / rack_size, to = frame->to / rack_size;

	if (from == to || frame->hops == 2)
		return &to_hosts[frame->to];
	if (frame->hops)
		return &to_racks[to * config.spines + spine_for(frame)];
	return &to_spines[from * config.spines + spine_for(frame)];
}

static void arrive(struct event *event)
{
	struct frame *frame = fifo_take(&in_flight);
	struct port *port = next_port(frame);

	if (in_flight.first)
		event_set(event, in_flight.first->arrives);
	frame->hops++;
	port_enqueue(port, frame);
}

void fabric_carry(struct frame *frame)
{
	static struct event arrival = { .fire = arrive };

	frame->arrives = now_ps + delay_ps;
	if (!in_flight.first)
		event_set(&arrival, frame->arrives);
	fifo_add(&in_flight, frame);
}

void fabric_init(void (*deliver)(struct frame *frame))
{
	int switches_on_path = config.racks > 1 ? 3 : 1;
	double core_mbps;

	delay_ps = config.rtt_us * 1e6 / 2 / switches_on_path + 0.5;
	rack_size = config.hosts / config.racks;
	core_links = config.racks > 1 ? config.racks * config.spines : 0;
	core_mbps = (double)config.mbps * rack_size / config.spines / config.oversubscription;

	rack_bytes = zalloc(config.racks, sizeof(*rack_bytes));
	spine_bytes = zalloc(config.spines, sizeof(*spine_bytes));
	to_hosts = zalloc(config.hosts, sizeof(*to_hosts));
	to_spines = zalloc(core_links, sizeof(*to_spines));
	to_racks = zalloc(core_links, sizeof(*to_racks));
	for (int i = 0; i < config.hosts; i++)
		port_init(&to_hosts[i], config.mbps, &rack_bytes[i / rack_size], deliver);
	for (int i = 0; i < core_links; i++) {
		port_init(&to_spines[i], core_mbps, &rack_bytes[i / config.spines], fabric_carry);
		port_init(&to_racks[i], core_mbps, &spine_bytes[i % config.spines], fabric_carry);
	}
}

static void write_ports(FILE *file, const char *kind, const struct port *ports, int count)
{
	for (int i = 0; i < count; i++)
		fprintf(file, "%s %d %llu %llu %llu\n", kind, i, ports[i].bytes.peak,
			ports[i].frames.peak, ports[i].marks);
}

static void write_switches(FILE *file, const char *kind, const struct level *bytes, int count)
{
	for (int i = 0; i < count; i++)
		fprintf(file, "%s %d %llu\n", kind, i, bytes[i].peak);
}

void fabric_write_peaks(FILE *file)
{
	fputs("# kind number peak_bytes, and for a port: peak_frames ecn_marks\n", file);
	write_ports(file, "to_host", to_hosts, config.hosts);
	write_ports(file, "to_spine", to_spines, core_links);
	write_ports(file, "to_rack", to_racks, core_links);
	write_switches(file, "rack", rack_bytes, config.racks);
	write_switches(file, "spine", spine_bytes, core_links ? config.spines : 0);
}

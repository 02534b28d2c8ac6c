// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "script.h"

#define SCRIPT_PORT		40000
#define SCRIPT_INCARNATION	0x12345678
#define SCRIPT_IDENTITY		0x0123456789abcdef

struct host script_host;
static int script_family;

void script_start(int family)
{
	script_family = family;
	script_host = host_create(1);
	set_sysctl("timeout_ticks", 2 * PATIENCE_MS);
}

struct call script_call(int node, u64 length)
{
	static u64 id = 7ULL << 32;

	id += 2;
	return (struct call){ node, SCRIPT_PORT, SERVER_PORT, id, length };
}

bool script_greet(struct call *call)
{
	struct packet answer;

	call->version = MAX(call->version, 2);
	call->incarnation = 0;
	send_resend(call, 0, ALL_ONES, 7);
	while (next_packet(&answer, 0)) {
		if (!belongs(&answer, call) || answer.h.type != RPC_UNKNOWN)
			continue;
		call->incarnation = answer.h.incarnation << 16 | option_of(&answer).incarnation_low;
		call->identity = option_of(&answer).identity;
		return true;
	}
	return false;
}

struct call script_adopt(const struct endpoint *client, int node, u64 id, u8 version)
{
	return (struct call){
		node, SERVER_PORT, local_port(client), id + 1, .version = version,
		.incarnation = version ? SCRIPT_INCARNATION : 0, .identity = SCRIPT_IDENTITY,
	};
}

struct call script_serve_as(const struct endpoint *client, int node, u32 request_length,
			    u8 version)
{
	union address to = address_of(script_family, node, SERVER_PORT);
	long greetings = metric("packets_sent_RESEND");
	u64 id = request(client, to, request_length, request_length);
	struct call call = script_adopt(client, node, id, version);

	if (metric("packets_sent_RESEND") > greetings && !rpc_info(client, id).tx_granted) {
		expect(&call, RESEND);
		inject(control_packet(&call, RPC_UNKNOWN));
	}
	return call;
}

struct call script_serve(const struct endpoint *client, int node, u32 request_length)
{
	struct call call = script_serve_as(client, node, request_length, 0);

	if (request_length > MSS)
		send_grant(&call, 0, 0);
	return call;
}

struct packet control_packet(const struct call *call, u8 type)
{
	struct packet packet = {
		.family = script_family,
		.from = call->node,
		.to = script_host.node,
		.size = header_size(type),
		.h = {
			.source = call->port,
			.dest = call->host_port,
			.incarnation = call->incarnation >> 16,
			.flags = call->version ? FLAG_CHECKSUM : 0,
			.type = type,
			.version = (type == DATA ? 0xe0 : 0x50) | call->version,
			.tcp_flags = 6,
			.urgent = 0xb97d,
			.id = call->id,
		},
	};
	struct server_option option = {
		OPTION_SERVER, sizeof(option), call->incarnation, call->identity
	};

	if (call->version >= 2 && call->id % 2 &&
	    (type == RESEND || type == RPC_UNKNOWN || type == BUSY))
		add_option(&packet, (u8 *)&option, sizeof(option));
	return packet;
}

/* It claims that nothing after it may be sent without a grant. */
struct packet data_packet(const struct call *call, u64 offset, u32 count)
{
	struct packet packet = control_packet(call, DATA);

	packet.size += count;
	packet.h.sequence = offset;
	packet.h.data.length = call->length;
	packet.h.data.incoming = offset + count;
	packet.h.data.offset = offset;
	packet.h.data.incarnation_low = call->version >= 2 ? call->incarnation : 0;
	if (call->length <= HOMA_MAX_MESSAGE_LENGTH) {
		memcpy(packet.h.data.payload, pattern(call->length) + offset, count);
		return packet;
	}
	packet.h.flags |= FLAG_LARGE;
	packet.h.high.length = call->length >> 32;
	packet.h.high.offset = offset >> 32;
	weave(packet.h.data.payload, offset, count, call->length);
	return packet;
}

void inject(struct packet packet)
{
	struct frame frame = packet_build(&packet);

	frame_write(&script_host, &frame);
}

void send_range(const struct call *call, u64 offset, u64 end)
{
	for (; offset < end; offset += MSS)
		inject(data_packet(call, offset, MIN(MSS, end - offset)));
}

void send_grant(const struct call *call, u32 offset, u8 priority)
{
	struct packet packet = control_packet(call, GRANT);

	packet.h.grant.offset = offset;
	packet.h.grant.priority = priority;
	inject(packet);
}

void add_progress(struct packet *packet, u64 progress)
{
	struct progress_option option = { OPTION_PROGRESS, sizeof(option), progress };

	add_option(packet, (u8 *)&option, sizeof(option));
}

void send_large_grant(const struct call *call, u64 offset, u64 progress)
{
	struct packet packet = control_packet(call, GRANT);

	packet.h.grant.offset = offset;
	add_progress(&packet, progress);
	inject(packet);
}

void send_resend(const struct call *call, u32 offset, u32 length, u8 priority)
{
	struct packet packet = control_packet(call, RESEND);

	packet.h.resend.offset = offset;
	packet.h.resend.length = length;
	packet.h.resend.priority = priority;
	inject(packet);
}

void report_closed_port(const struct packet *about)
{
	struct frame cause = packet_build(about), error;

	if (about->family == AF_INET)
		error = frame_icmp(&cause, about->to, ICMP_DEST_UNREACH, ICMP_PORT_UNREACH, 0);
	else
		error = frame_icmp(&cause, about->to, ICMP6_DST_UNREACH,
				   ICMP6_DST_UNREACH_NOPORT, 0);
	frame_write(&script_host, &error);
}

bool belongs(const struct packet *packet, const struct call *call)
{
	return packet->to == call->node && packet->h.id == (call->id ^ 1);
}

bool next_packet(struct packet *packet, int timeout_ms)
{
	long deadline = now_ms() + timeout_ms;
	struct frame frame;

	while (frame_read(&script_host, &frame, deadline - now_ms()))
		if (packet_parse(packet, &frame))
			return true;
	return false;
}

void drain(void)
{
	struct packet packet;

	while (next_packet(&packet, 0))
		;
}

struct packet expect(const struct call *call, u8 type)
{
	long deadline = now_ms() + PATIENCE_MS;
	struct packet packet;

	while (next_packet(&packet, deadline - now_ms()))
		if (belongs(&packet, call) && packet.h.type == type)
			return packet;
	FAIL("no packet of type %#x came for RPC %#llx", type, call->id);
}

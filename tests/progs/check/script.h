/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One real host, node 1, whose peers the case plays packet by packet. The host
 * has handled a packet by the time that inject() returns.
 */
#ifndef SCRIPT_H
#define SCRIPT_H

#include "packet.h"

#define MSS	1400

/* The script's end of an RPC. A message of N bytes holds pattern(N), or if large, weave(N). */
struct call {
	int node;
	u16 port, host_port;
	u64 id;
	u64 length;	/* of the message that the script sends */
	u8 version;	/* of the extensions; 0 for none */
	u32 incarnation;	/* of the server, whichever end that is */
	u64 identity;
};

extern struct host script_host;

/* The host waits for its peers as long as the case may run. */
void script_start(int family);

/* The script calls SERVER_PORT. From version 2 it must first greet, with success. */
struct call script_call(int node, u64 length);
bool script_greet(struct call *call);

/*
 * The script serves a request that @client sends, and answers its greeting if it
 * sends one. Without a version, it shows itself to be a peer that grants.
 */
struct call script_serve_as(const struct endpoint *client, int node, u32 request_length,
			    u8 version);
struct call script_serve(const struct endpoint *client, int node, u32 request_length);

/* Likewise, for the request @id that was just sent. The case answers any greeting. */
struct call script_adopt(const struct endpoint *client, int node, u64 id, u8 version);

struct packet control_packet(const struct call *call, u8 type);
struct packet data_packet(const struct call *call, u64 offset, u32 count);

void inject(struct packet packet);
void send_range(const struct call *call, u64 offset, u64 end);
void send_grant(const struct call *call, u32 offset, u8 priority);
void send_resend(const struct call *call, u32 offset, u32 length, u8 priority);

/* A grant of a large message, of which the script claims every byte below @progress */
void send_large_grant(const struct call *call, u64 offset, u64 progress);
void add_progress(struct packet *packet, u64 progress);

/* Answers a packet that the host sent with an ICMP error. */
void report_closed_port(const struct packet *about);

bool belongs(const struct packet *packet, const struct call *call);
bool next_packet(struct packet *packet, int timeout_ms);
void drain(void);

/* Passes over other packets. */
struct packet expect(const struct call *call, u8 type);

#endif

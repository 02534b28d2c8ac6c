/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The wire format, from Documentation/protocol.md and none of the module's code. */
#ifndef PACKET_H
#define PACKET_H

#include "host.h"

#ifdef __clang__
#error "The tests need GCC's scalar_storage_order"
#endif

enum {
	DATA = 0x10, GRANT, RESEND, RPC_UNKNOWN, BUSY, CUTOFFS, FREEZE, NEED_ACK, ACK, START_MSG
};

#define FLAG_CHECKSUM	0x01
#define FLAG_FINISHED	0x02
#define FLAG_MASKED	0x04	/* in a native packet */
#define FLAG_UNSERVED	0x08
#define FLAG_LARGE	0x10	/* in DATA */
#define FLAG_TOO_LONG	0x10	/* in RPC_UNKNOWN */
#define FLAG_SERVING	0x20
#define FLAG_DEFER	0x40
#define FLAG_TWICE	0x80
#define OPTION_SERVER	1
#define OPTION_PROGRESS	2
#define WIRE_VERSION	3
#define ALL_ONES	0xffffffffU
#define DATA_HEADER	56
#define MAX_FRAME	1600

#pragma pack(push, 1)
_Pragma("scalar_storage_order big-endian")
struct header {
	u16 source, dest;
	union {
		u32 sequence;
		struct {
			u16 length, offset;
		} high;		/* in large DATA */
	};
	u16 incarnation;
	u8 flags, type, version, tcp_flags;
	u16 checksum, time_left, urgent;
	u64 id;
	union {
		struct {
			u32 length, incoming;
			u64 ack_id;
			u16 ack_port, cutoff_version;
			u8 retransmit, limit;
			u16 incarnation_low;
			u32 offset;
			u8 payload[MAX_FRAME];
		} data;
		struct {
			u32 offset;
			u8 priority;
		} grant;
		struct {
			u32 offset, length;
			u8 priority;
		} resend;
		struct {
			u32 largest[8];
			u16 version;
		} cutoffs;
		struct {
			u16 count;
			struct {
				u64 id;
				u16 port;
			} slots[5];
		} ack;
		struct {
			u32 length;
		} start;
	};
};

struct server_option {
	u8 kind, length;
	u16 incarnation_low;
	u64 identity;
};

struct progress_option {
	u8 kind, length;
	u64 offset;
};

#pragma scalar_storage_order default
#pragma pack(pop)

/* An IP packet, as a tun device carries it */
struct frame {
	int size;
	u8 bytes[MAX_FRAME];
};

struct packet {
	int family;
	int from, to;	/* nodes */
	int level;	/* the top three bits of the TOS byte */
	bool udp;
	int size;	/* of the Homa header and payload */
	struct header h;
};

int header_size(int type);
u64 message_length(const struct packet *packet);
u64 data_offset(const struct packet *packet);
u64 data_end(const struct packet *packet);

/* All zeros if the packet has none. */
struct server_option option_of(const struct packet *packet);
struct progress_option progress_of(const struct packet *packet);
void add_option(struct packet *packet, const void *option, int size);

/* False once @timeout_ms has passed. */
bool frame_read(const struct host *host, struct frame *frame, int timeout_ms);
void frame_write(const struct host *host, const struct frame *frame);
int frame_destination(const struct frame *frame);

/* The error that node @from returns for @cause. */
struct frame frame_icmp(const struct frame *cause, int from, u8 type, u8 code, u32 info);

/* False if it is not Homa. Fails the case if a module should not have sent it. */
bool packet_parse(struct packet *packet, const struct frame *frame);

/* Adds the checksum if the packet's flags promise one. */
struct frame packet_build(const struct packet *packet);

#endif

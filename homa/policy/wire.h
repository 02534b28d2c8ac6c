/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Packet formats; Documentation/protocol.md is the specification. */
#ifndef _HOMA_WIRE_H
#define _HOMA_WIRE_H

#include <asm/byteorder.h>
#include <linux/types.h>

#define HOMA_PRIORITIES		8
#define HOMA_ACK_SLOTS		5
#define HOMA_WIRE_VERSION	3
#define HOMA_WIRE_MAX_MESSAGE	1000000		/* unless it is large */
#define HOMA_RESEND_ALL		0xffffffff
#define HOMA_PING_STREAM	0xffffffff

/* A large message is sent at most this far past its receiver's progress. */
#define HOMA_MAX_LEAD		(16U << 20)

/* Of any packet, the decoder reads no more than this. */
#define HOMA_MAX_HEADER		160

#define HOMA_FLAG_CHECKSUM	0x01
#define HOMA_FLAG_FINISHED	0x02
#define HOMA_FLAG_SPRAYED	0x04	/* in UDP */
#define HOMA_FLAG_MASKED	0x04	/* in a native packet */
#define HOMA_FLAG_UNSERVED	0x08
#define HOMA_FLAG_LARGE		0x10
#define HOMA_FLAG_SERVING	0x20
#define HOMA_FLAG_DEFER		0x40	/* in RESEND and BUSY */
#define HOMA_FLAG_SHAPED	0x40	/* in DATA */
#define HOMA_FLAG_TWICE		0x80

enum homa_type {
	HOMA_DATA = 0x10,
	HOMA_GRANT,
	HOMA_RESEND,
	HOMA_RPC_UNKNOWN,
	HOMA_BUSY,
	HOMA_CUTOFFS,
	HOMA_FREEZE,
	HOMA_NEED_ACK,
	HOMA_ACK,
	HOMA_START_MSG,
};

struct homa_hdr {
	__be16 sport;
	__be16 dport;
	__be32 sequence;
	__be16 incarnation;
	u8 flags;
	u8 type;
	u8 doff_version;
	u8 tcp_flags;
	__sum16 check;
	__be16 time_left;
	__be16 tcp_urgent;
	__be64 id;
} __packed;

struct homa_wire_ack {
	__be64 id;
	__be16 port;
} __packed;

struct homa_data_hdr {
	struct homa_hdr common;
	__be32 message_length;
	__be32 incoming;
	struct homa_wire_ack ack;
	__be16 cutoff_version;
	u8 retransmit;
	u8 unsched_limit;
	__be16 incarnation_low;
	__be32 offset;
} __packed;

/* This is packed, since a packet has room for several. */
struct homa_ack {
	u64 id;			/* the client's */
	u16 port;		/* the server's */
} __packed __aligned(4);

/* Names one server's memory of one client. A request runs only where it has
 * this name, which changes whenever the server forgets anything of that client.
 */
struct homa_incarnation {
	u16 high;		/* in every header; 0 for none */
	u16 low;		/* in DATA and the server option, from version 2 */
};

/* A header in host terms. Fields that its type lacks are zero. */
struct homa_packet {
	u64 id;			/* as the sender knows it */
	u64 identity;		/* of a server's host, if it has the option */
	u16 sport;
	u16 dport;
	struct homa_incarnation incarnation;
	u16 cutoff_version;
	u16 time_left;		/* of a request, as deadline.h codes it; 0 for no limit */
	u16 padding;		/* zeros to send after a control packet */
	u8 type;
	u8 flags;
	u8 version;
	u8 priority;
	u8 num_acks;
	bool extended;		/* the sender knows the extensions */
	bool retransmit;
	bool newer;		/* in the reference module's newer format */
	u64 offset;
	u64 message_length;
	u64 progress;		/* a large message has all arrived below this */
	u32 length;		/* of the payload, or of the range to resend */
	u32 incoming;
	u32 unsched_limit;
	u32 memory_age_ms;
	union {
		struct homa_ack acks[HOMA_ACK_SLOTS];
		u32 cutoffs[HOMA_PRIORITIES];
	};
};

static inline bool homa_is_server_id(u64 id)
{
	return id & 1;
}

static inline bool homa_same_incarnation(struct homa_incarnation a,
					 struct homa_incarnation b)
{
	return a.high == b.high && a.low == b.low;
}

/* A server gives its identity only in these types, because the others are too frequent. */
static inline bool homa_type_names_host(u8 type)
{
	return type == HOMA_RESEND || type == HOMA_RPC_UNKNOWN || type == HOMA_BUSY;
}

/* From version 2, a client asks for the server's incarnation before it sends. */
static inline bool homa_sender_greets(const struct homa_packet *pkt)
{
	return pkt->version >= 2;
}

static inline bool homa_is_large(u64 length)
{
	return length > HOMA_WIRE_MAX_MESSAGE;
}

static inline bool homa_version_knows_large(u8 version)
{
	return version >= 3;
}

static inline bool homa_version_knows_nat(u8 version)
{
	return version >= 3;
}

/* In a large message, @sequence holds 16 more bits of the length, and then of the offset. */
static inline u32 homa_data_high_bits(const struct homa_data_hdr *h)
{
	return h->common.flags & HOMA_FLAG_LARGE ? be32_to_cpu(h->common.sequence) : 0;
}

static inline u64 homa_data_length(const struct homa_data_hdr *h)
{
	return (u64)(homa_data_high_bits(h) >> 16) << 32 | be32_to_cpu(h->message_length);
}

static inline u64 homa_data_offset(const struct homa_data_hdr *h)
{
	return (u64)(u16)homa_data_high_bits(h) << 32 | be32_to_cpu(h->offset);
}

static inline void homa_data_set_offset(struct homa_data_hdr *h, u64 offset)
{
	h->offset = cpu_to_be32(offset);
	if (h->common.flags & HOMA_FLAG_LARGE)
		h->common.sequence = cpu_to_be32((homa_data_high_bits(h) & ~0xffff) | offset >> 32);
	else
		h->common.sequence = h->offset;
}

unsigned int homa_wire_length(const struct homa_packet *pkt);
int homa_wire_decode(struct homa_packet *pkt, const void *buf,
		     unsigned int length);
void homa_wire_encode(void *buf, const struct homa_packet *pkt);

#endif /* _HOMA_WIRE_H */

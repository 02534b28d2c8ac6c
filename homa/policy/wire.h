/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Packet formats; Documentation/protocol.md is the specification. */
#ifndef _HOMA_WIRE_H
#define _HOMA_WIRE_H

#include <linux/types.h>

#define HOMA_PRIORITIES		8
#define HOMA_ACK_SLOTS		5
#define HOMA_WIRE_VERSION	1
#define HOMA_WIRE_MAX_MESSAGE	1000000
#define HOMA_RESEND_ALL		0xffffffff
#define HOMA_PING_STREAM	0xffffffff

#define HOMA_FLAG_CHECKSUM	0x01
#define HOMA_FLAG_FINISHED	0x02
#define HOMA_FLAG_SPRAYED	0x04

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
	__be16 tcp_check;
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
	__be16 reserved;
	__be32 offset;
} __packed;

/* Packed, since every peer has room for several. */
struct homa_ack {
	u64 id;			/* the client's */
	u16 port;		/* the server's */
} __packed __aligned(4);

/* A header in host terms. Fields that its type lacks are zero. */
struct homa_packet {
	u64 id;			/* as the sender knows it */
	u16 sport;
	u16 dport;
	u16 incarnation;
	u16 cutoff_version;
	u8 type;
	u8 flags;
	u8 version;
	u8 priority;
	u8 num_acks;
	bool marked;		/* the sender knows the extensions */
	bool retransmit;
	u32 offset;
	u32 length;		/* of the payload, or of the range to resend */
	u32 message_length;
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

unsigned int homa_wire_header_length(u8 type);
int homa_wire_decode(struct homa_packet *pkt, const void *buf,
		     unsigned int length);
void homa_wire_encode(void *buf, const struct homa_packet *pkt);

#endif /* _HOMA_WIRE_H */

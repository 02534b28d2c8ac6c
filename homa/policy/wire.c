// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Conversion between headers on the wire and struct homa_packet. */
#include <asm/byteorder.h>
#include <linux/bitops.h>
#include <linux/build_bug.h>
#include <linux/errno.h>
#include <linux/limits.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "wire.h"

#define HOMA_OFFSET_IN_SEQUENCE	0xffffffff
#define HOMA_OPTION_SERVER	1
#define HOMA_OPTION_PROGRESS	2

struct homa_grant_hdr {
	struct homa_hdr common;
	__be32 offset;
	u8 priority;
} __packed;

struct homa_resend_hdr {
	struct homa_hdr common;
	__be32 offset;
	__be32 length;
	u8 priority;
} __packed;

struct homa_cutoffs_hdr {
	struct homa_hdr common;
	__be32 cutoffs[HOMA_PRIORITIES];
	__be16 version;
} __packed;

struct homa_ack_hdr {
	struct homa_hdr common;
	__be16 count;
	struct homa_wire_ack acks[HOMA_ACK_SLOTS];
} __packed;

struct homa_start_hdr {
	struct homa_hdr common;
	__be32 message_length;
} __packed;

struct homa_option {
	u8 kind;
	u8 length;		/* of the whole option */
} __packed;

struct homa_server_option {
	struct homa_option option;
	__be16 incarnation_low;
	__be64 identity;
} __packed;

struct homa_progress_option {
	struct homa_option option;
	__be64 progress;
} __packed;

static_assert(sizeof(struct homa_hdr) == 28 && offsetof(struct homa_hdr, type) == 11);
static_assert(offsetof(struct homa_hdr, check) == 14 && offsetof(struct homa_hdr, id) == 20);
static_assert(sizeof(struct homa_data_hdr) == 56 && offsetof(struct homa_data_hdr, ack) == 36);
static_assert(offsetof(struct homa_data_hdr, offset) == 52 && sizeof(struct homa_wire_ack) == 10);
static_assert(sizeof(struct homa_grant_hdr) == 33 && sizeof(struct homa_resend_hdr) == 37);
static_assert(sizeof(struct homa_cutoffs_hdr) == 62 && sizeof(struct homa_ack_hdr) == 80);
static_assert(sizeof(struct homa_start_hdr) == 32 && sizeof(struct homa_server_option) == 12);

static const u8 homa_header_lengths[] = {
	[HOMA_DATA] = sizeof(struct homa_data_hdr),
	[HOMA_GRANT] = sizeof(struct homa_grant_hdr),
	[HOMA_RESEND] = sizeof(struct homa_resend_hdr),
	[HOMA_RPC_UNKNOWN] = sizeof(struct homa_hdr),
	[HOMA_BUSY] = sizeof(struct homa_hdr),
	[HOMA_CUTOFFS] = sizeof(struct homa_cutoffs_hdr),
	[HOMA_FREEZE] = sizeof(struct homa_hdr),
	[HOMA_NEED_ACK] = sizeof(struct homa_hdr),
	[HOMA_ACK] = sizeof(struct homa_ack_hdr),
	[HOMA_START_MSG] = sizeof(struct homa_start_hdr),
};

/* Returns 0 for a type that we do not know. */
static unsigned int header_length(u8 type)
{
	return type < sizeof(homa_header_lengths) ? homa_header_lengths[type] : 0;
}

/* Returns how much homa_wire_encode() will write. */
unsigned int homa_wire_length(const struct homa_packet *pkt)
{
	return header_length(pkt->type) +
	       (pkt->identity ? sizeof(struct homa_server_option) : 0) +
	       (pkt->progress ? sizeof(struct homa_progress_option) : 0);
}

static u32 decode_limit(u8 code)
{
	if (!code)
		return 0;
	return min_t(u64, (8ULL + code % 8) << (code / 8),
		     HOMA_WIRE_MAX_MESSAGE);
}

/* Returns the least code that allows @bytes. */
static u8 encode_limit(u32 bytes)
{
	unsigned int shift;

	if (bytes <= 8)
		return !!bytes;
	shift = fls(--bytes) - 4;
	return 8 * shift + (bytes >> shift) - 7;
}

static void decode_ack(struct homa_packet *pkt, const struct homa_wire_ack *ack)
{
	if (!ack->id)
		return;
	pkt->acks[pkt->num_acks].id = be64_to_cpu(ack->id);
	pkt->acks[pkt->num_acks++].port = be16_to_cpu(ack->port);
}

static void encode_ack(struct homa_wire_ack *wire, const struct homa_ack *ack)
{
	wire->id = cpu_to_be64(ack->id);
	wire->port = cpu_to_be16(ack->port);
}

static int decode_data(struct homa_packet *pkt, const struct homa_data_hdr *h,
		       unsigned int length)
{
	bool large = pkt->flags & HOMA_FLAG_LARGE;

	pkt->message_length = homa_data_length(h);
	pkt->incoming = min_t(u64, be32_to_cpu(h->incoming),
			      large ? HOMA_WIRE_MAX_MESSAGE : pkt->message_length);
	pkt->cutoff_version = be16_to_cpu(h->cutoff_version);
	pkt->retransmit = h->retransmit;
	pkt->unsched_limit = decode_limit(h->unsched_limit);
	pkt->length = length - sizeof(*h);
	pkt->offset = homa_data_offset(h);
	if (pkt->offset == HOMA_OFFSET_IN_SEQUENCE && !large)
		pkt->offset = be32_to_cpu(h->common.sequence);
	decode_ack(pkt, &h->ack);
	if (homa_sender_greets(pkt)) {
		pkt->incarnation.low = be16_to_cpu(h->incarnation_low);
		pkt->time_left = be16_to_cpu(h->common.time_left);
	}

	/* In the newer format, a message that needs grants announces itself. */
	pkt->newer = !pkt->extended && !h->incoming;
	if (pkt->newer)
		pkt->incoming = pkt->message_length;

	if (!pkt->length || homa_is_large(pkt->message_length) != large ||
	    pkt->offset + pkt->length > pkt->message_length)
		return -EINVAL;
	return 0;
}

static void encode_data(struct homa_data_hdr *h, const struct homa_packet *pkt)
{
	if (homa_is_large(pkt->message_length))
		h->common.flags |= HOMA_FLAG_LARGE;
	h->common.sequence = cpu_to_be32(pkt->message_length >> 32 << 16);
	h->common.doff_version = 0xe0 | HOMA_WIRE_VERSION;
	h->message_length = cpu_to_be32(pkt->message_length);
	h->incoming = cpu_to_be32(pkt->incoming);
	encode_ack(&h->ack, &pkt->acks[0]);
	h->cutoff_version = cpu_to_be16(pkt->cutoff_version);
	h->retransmit = pkt->retransmit;
	h->unsched_limit = encode_limit(pkt->unsched_limit);
	h->incarnation_low = cpu_to_be16(pkt->incarnation.low);
	homa_data_set_offset(h, pkt->offset);
}

static int decode_start(struct homa_packet *pkt, const struct homa_start_hdr *h)
{
	pkt->message_length = be32_to_cpu(h->message_length);
	pkt->newer = true;
	if (!pkt->message_length || homa_is_large(pkt->message_length))
		return -EINVAL;
	return 0;
}

/* The header has the low half of its offset, which is near the receiver's progress. */
static void decode_progress(struct homa_packet *pkt, const struct homa_progress_option *option)
{
	if ((pkt->type != HOMA_GRANT && pkt->type != HOMA_RESEND) || !option->progress)
		return;
	pkt->progress = be64_to_cpu(option->progress);
	pkt->offset = pkt->progress + (s32)(pkt->offset - pkt->progress);
}

/* Unknown options are skipped, and a malformed one ends the list. */
static void decode_options(struct homa_packet *pkt, const void *buf,
			   unsigned int at, unsigned int end)
{
	const struct homa_server_option *server;
	const struct homa_option *option;

	for (; at + sizeof(*option) <= end; at += option->length) {
		option = buf + at;
		server = buf + at;
		if (option->length < sizeof(*option) || at + option->length > end)
			return;
		if (option->kind == HOMA_OPTION_SERVER &&
		    option->length >= sizeof(*server) && server->identity) {
			pkt->incarnation.low = be16_to_cpu(server->incarnation_low);
			pkt->identity = be64_to_cpu(server->identity);
		}
		if (option->kind == HOMA_OPTION_PROGRESS &&
		    option->length >= sizeof(struct homa_progress_option))
			decode_progress(pkt, buf + at);
	}
}

static void encode_options(void *buf, const struct homa_packet *pkt)
{
	if (pkt->identity) {
		*(struct homa_server_option *)buf = (struct homa_server_option) {
			.option = { HOMA_OPTION_SERVER, sizeof(struct homa_server_option) },
			.incarnation_low = cpu_to_be16(pkt->incarnation.low),
			.identity = cpu_to_be64(pkt->identity),
		};
		buf += sizeof(struct homa_server_option);
	}
	if (pkt->progress)
		*(struct homa_progress_option *)buf = (struct homa_progress_option) {
			.option = { HOMA_OPTION_PROGRESS, sizeof(struct homa_progress_option) },
			.progress = cpu_to_be64(pkt->progress),
		};
}

static noinline void decode_control(struct homa_packet *pkt, const void *buf, unsigned int length)
{
	const struct homa_cutoffs_hdr *cutoffs = buf;
	const struct homa_resend_hdr *resend = buf;
	const struct homa_grant_hdr *grant = buf;
	const struct homa_ack_hdr *ack = buf;
	const struct homa_hdr *common = buf;
	unsigned int i, count;

	pkt->memory_age_ms = be32_to_cpu(common->sequence);
	switch (pkt->type) {
	case HOMA_GRANT:
		pkt->offset = be32_to_cpu(grant->offset);
		pkt->priority = grant->priority;
		break;
	case HOMA_RESEND:
		pkt->offset = be32_to_cpu(resend->offset);
		pkt->length = be32_to_cpu(resend->length);
		pkt->priority = length < sizeof(*resend) ? U8_MAX : resend->priority;
		break;
	case HOMA_CUTOFFS:
		for (i = 0; i < HOMA_PRIORITIES; i++)
			pkt->cutoffs[i] = be32_to_cpu(cutoffs->cutoffs[i]);
		pkt->cutoff_version = be16_to_cpu(cutoffs->version);
		break;
	case HOMA_ACK:
		count = min_t(u16, be16_to_cpu(ack->count), HOMA_ACK_SLOTS);
		for (i = 0; i < count; i++)
			decode_ack(pkt, &ack->acks[i]);
		break;
	}
	pkt->priority = min_t(u8, pkt->priority, HOMA_PRIORITIES - 1);
	if (homa_sender_greets(pkt))
		decode_options(pkt, buf, header_length(pkt->type),
			       min_t(unsigned int, length, HOMA_MAX_HEADER));
}

static noinline void encode_control(void *buf, const struct homa_packet *pkt)
{
	struct homa_cutoffs_hdr *cutoffs = buf;
	struct homa_resend_hdr *resend = buf;
	struct homa_grant_hdr *grant = buf;
	struct homa_start_hdr *start = buf;
	struct homa_ack_hdr *ack = buf;
	struct homa_hdr *common = buf;
	unsigned int i;

	common->sequence = cpu_to_be32(pkt->memory_age_ms);
	common->doff_version = 0x50 | HOMA_WIRE_VERSION;
	switch (pkt->type) {
	case HOMA_GRANT:
		grant->offset = cpu_to_be32(pkt->offset);
		grant->priority = pkt->priority;
		break;
	case HOMA_RESEND:
		resend->offset = cpu_to_be32(pkt->offset);
		resend->length = cpu_to_be32(pkt->length);
		resend->priority = pkt->priority;
		break;
	case HOMA_CUTOFFS:
		for (i = 0; i < HOMA_PRIORITIES; i++)
			cutoffs->cutoffs[i] = cpu_to_be32(pkt->cutoffs[i]);
		cutoffs->version = cpu_to_be16(pkt->cutoff_version);
		break;
	case HOMA_ACK:
		ack->count = cpu_to_be16(pkt->num_acks);
		memset(ack->acks, 0, sizeof(ack->acks));
		for (i = 0; i < pkt->num_acks; i++)
			encode_ack(&ack->acks[i], &pkt->acks[i]);
		break;
	case HOMA_START_MSG:
		start->message_length = cpu_to_be32(pkt->message_length);
		break;
	}
	encode_options(buf + header_length(pkt->type), pkt);
}

/* @length is that of the whole packet, but only the header is read. On success
 * the id is not 0, priorities are in range, and DATA lies within its message.
 */
int homa_wire_decode(struct homa_packet *pkt, const void *buf,
		     unsigned int length)
{
	const struct homa_hdr *h = buf;
	unsigned int needed;

	if (length < sizeof(*h))
		return -EINVAL;
	/* The variant that was posted to netdev has no priority in RESEND. */
	needed = h->type == HOMA_RESEND ? offsetof(struct homa_resend_hdr, priority) :
					  header_length(h->type);
	if (!needed || length < needed)
		return -EINVAL;

	*pkt = (struct homa_packet) {
		.id = be64_to_cpu(h->id),
		.sport = be16_to_cpu(h->sport),
		.dport = be16_to_cpu(h->dport),
		.incarnation.high = be16_to_cpu(h->incarnation),
		.type = h->type,
		.flags = h->flags,
		.version = h->doff_version & 0xf,
	};
	pkt->extended = pkt->version || h->flags || h->incarnation || h->check;
	if (pkt->id < 2)
		return -EINVAL;
	if (pkt->type == HOMA_DATA)
		return decode_data(pkt, buf, length);
	if (pkt->type == HOMA_START_MSG)
		return decode_start(pkt, buf);
	decode_control(pkt, buf, length);
	return 0;
}

/* This writes every byte of the header, with a checksum of 0. */
void homa_wire_encode(void *buf, const struct homa_packet *pkt)
{
	struct homa_hdr *h = buf;

	h->sport = cpu_to_be16(pkt->sport);
	h->dport = cpu_to_be16(pkt->dport);
	h->incarnation = cpu_to_be16(pkt->incarnation.high);
	h->flags = pkt->flags;
	h->type = pkt->type;
	h->tcp_flags = 0x06;
	h->check = 0;
	h->time_left = cpu_to_be16(pkt->time_left);
	h->tcp_urgent = cpu_to_be16(0xb97d);
	h->id = cpu_to_be64(pkt->id);
	if (pkt->type == HOMA_DATA)
		encode_data(buf, pkt);
	else
		encode_control(buf, pkt);
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Builds and takes apart IP, UDP, ICMP and Homa packets. */
#include <net/ethernet.h>
#include <sys/uio.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include "packet.h"

#define HOMA_CHECKSUM_AT	14
#define UDP_CHECKSUM_AT		6
#define ICMP_CHECKSUM_AT	2
#define ICMP_HEADER		8
#define ICMP_QUOTE		128

int header_size(int type)
{
	static const int sizes[] = { DATA_HEADER, 33, 37, 28, 28, 62, 28, 28, 80, 32 };

	return type >= DATA && type <= START_MSG ? sizes[type - DATA] : 28;
}

static u64 widen(const struct packet *packet, u64 high, u32 low)
{
	return packet->h.flags & FLAG_LARGE ? high << 32 | low : low;
}

u64 message_length(const struct packet *packet)
{
	return widen(packet, packet->h.high.length, packet->h.data.length);
}

u64 data_offset(const struct packet *packet)
{
	return widen(packet, packet->h.high.offset, packet->h.data.offset);
}

u64 data_end(const struct packet *packet)
{
	return data_offset(packet) + packet->size - DATA_HEADER;
}

static void find_option(const struct packet *packet, u8 kind, void *option, int size)
{
	const u8 *bytes = (const u8 *)&packet->h;

	if (packet->h.type == DATA)
		return;
	for (int at = header_size(packet->h.type); at + size <= packet->size && bytes[at + 1];
	     at += bytes[at + 1])
		if (bytes[at] == kind && bytes[at + 1] == size)
			memcpy(option, bytes + at, size);
}

struct server_option option_of(const struct packet *packet)
{
	struct server_option option = {};

	find_option(packet, OPTION_SERVER, (u8 *)&option, sizeof(option));
	return option;
}

struct progress_option progress_of(const struct packet *packet)
{
	struct progress_option option = {};

	find_option(packet, OPTION_PROGRESS, (u8 *)&option, sizeof(option));
	return option;
}

void add_option(struct packet *packet, const void *option, int size)
{
	memcpy((u8 *)&packet->h + packet->size, option, size);
	packet->size += size;
}

static u16 get16(const u8 *bytes)
{
	return bytes[0] << 8 | bytes[1];
}

static void put16(u8 *bytes, u16 value)
{
	bytes[0] = value >> 8;
	bytes[1] = value;
}

static bool is_ipv4(const struct frame *frame)
{
	return frame->bytes[0] >> 4 == 4;
}

static int ip_size(const struct frame *frame)
{
	return is_ipv4(frame) ? sizeof(struct ip) : sizeof(struct ip6_hdr);
}

static int protocol_of(const struct frame *frame)
{
	return frame->bytes[is_ipv4(frame) ? 9 : 6];
}

static int frame_source(const struct frame *frame)
{
	return get16(frame->bytes + (is_ipv4(frame) ? 14 : 22));
}

int frame_destination(const struct frame *frame)
{
	return get16(frame->bytes + ip_size(frame) - 2);
}

static u16 add_words(u32 sum, const u8 *bytes, int size)
{
	for (int i = 0; i + 1 < size; i += 2)
		sum += get16(bytes + i);
	if (size % 2)
		sum += bytes[size - 1] << 8;
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return sum;
}

static bool is_ping(const struct header *h)
{
	return h->id >> 32 == ALL_ONES;
}

/* Zero if the frame holds a correct checksum already. */
static u16 transport_checksum(const struct frame *frame)
{
	int start = ip_size(frame), each = is_ipv4(frame) ? 4 : 16, size = frame->size - start;
	const struct header *h = (const struct header *)(frame->bytes + start);
	const u8 *source = frame->bytes + start - 2 * each;
	bool masked = protocol_of(frame) == IPPROTO_HOMA && size >= header_size(0) &&
		      h->flags & FLAG_MASKED;
	u32 sum = add_words(0, frame->bytes + start, size);

	if (protocol_of(frame) == IPPROTO_ICMP)
		return ~sum;
	sum += protocol_of(frame) + size;
	if (!masked)
		return ~add_words(sum, source, 2 * each);
	return ~add_words(sum, h->id % 2 ? source : source + each, is_ping(h) ? 0 : each);
}

static void seal(struct frame *frame, int at)
{
	u8 *field = frame->bytes + ip_size(frame) + at;

	put16(field, 0);
	put16(field, transport_checksum(frame) ?: 0xffff);
}

/* Returns the place for the @size bytes that follow the IP header. */
static u8 *start_frame(struct frame *frame, int family, int from, int to, int protocol, int size)
{
	union address source = address_of(family, from, 0), dest = address_of(family, to, 0);

	if (family == AF_INET) {
		struct ip ip = {
			.ip_v = 4, .ip_hl = 5, .ip_len = htons(sizeof(ip) + size),
			.ip_off = htons(IP_DF), .ip_ttl = 64, .ip_p = protocol,
			.ip_src = source.in4.sin_addr, .ip_dst = dest.in4.sin_addr,
		};

		ip.ip_sum = htons(~add_words(0, (u8 *)&ip, sizeof(ip)));
		memcpy(frame->bytes, &ip, sizeof(ip));
	} else {
		struct ip6_hdr ip = {
			.ip6_flow = htonl(6 << 28), .ip6_plen = htons(size),
			.ip6_nxt = protocol, .ip6_hlim = 64,
			.ip6_src = source.in6.sin6_addr, .ip6_dst = dest.in6.sin6_addr,
		};

		memcpy(frame->bytes, &ip, sizeof(ip));
	}
	frame->size = ip_size(frame) + size;
	CHECK(frame->size <= MAX_FRAME);
	return frame->bytes + ip_size(frame);
}

struct frame packet_build(const struct packet *packet)
{
	int outer = packet->udp ? sizeof(struct udphdr) : 0;
	struct frame frame;
	u8 *body = start_frame(&frame, packet->family, packet->from, packet->to,
			       packet->udp ? IPPROTO_UDP : IPPROTO_HOMA, outer + packet->size);

	memcpy(body + outer, (const u8 *)&packet->h, packet->size);
	if (packet->udp) {
		put16(body, UDP_PORT);
		put16(body + 2, UDP_PORT);
		put16(body + 4, outer + packet->size);
		seal(&frame, UDP_CHECKSUM_AT);
	} else if (packet->h.flags & FLAG_CHECKSUM) {
		seal(&frame, HOMA_CHECKSUM_AT);
	}
	return frame;
}

struct frame frame_icmp(const struct frame *cause, int from, u8 type, u8 code, u32 info)
{
	int quoted = MIN(cause->size, ICMP_QUOTE);
	struct frame frame;
	u8 *body = start_frame(&frame, is_ipv4(cause) ? AF_INET : AF_INET6, from,
			       frame_source(cause), is_ipv4(cause) ? IPPROTO_ICMP : IPPROTO_ICMPV6,
			       ICMP_HEADER + quoted);

	body[0] = type;
	body[1] = code;
	put16(body + 4, info >> 16);
	put16(body + 6, info);
	memcpy(body + ICMP_HEADER, cause->bytes, quoted);
	seal(&frame, ICMP_CHECKSUM_AT);
	return frame;
}

static void check_data_header(const struct packet *packet)
{
	const struct header *h = &packet->h;

	if (h->flags & FLAG_LARGE) {
		CHECK(message_length(packet) > HOMA_MAX_MESSAGE_LENGTH);
	} else {
		CHECK_IN(h->data.length, 1, HOMA_MAX_MESSAGE_LENGTH);
		CHECK_EQ(h->sequence, h->data.offset);
	}
	CHECK_IN(data_end(packet), data_offset(packet) + 1, message_length(packet));
	CHECK_IN(h->data.retransmit, 0, 1);
	CHECK(h->incarnation || !h->data.incarnation_low);
}

/* Every byte is accounted for, so none can carry stray kernel memory. */
static void check_header(const struct packet *packet)
{
	struct progress_option progress = progress_of(packet);
	struct server_option server = option_of(packet);
	const struct header *h = &packet->h;

	CHECK_IN(h->type, DATA, START_MSG);
	CHECK_EQ(h->version >> 4, h->type == DATA ? 0xe : 5);
	CHECK_IN(h->version & 0xf, 1, WIRE_VERSION);
	CHECK(!(h->flags & FLAG_LARGE) || h->type == DATA || h->type == RPC_UNKNOWN);
	CHECK_EQ(h->flags & FLAG_CHECKSUM, !packet->udp);
	CHECK_EQ(h->tcp_flags, 6);
	CHECK(!h->time_left || (h->type == DATA && h->id % 2 == 0));
	CHECK_EQ(h->urgent, 0xb97d);
	if (packet->udp)
		CHECK_EQ(h->checksum, 0);
	if (h->type == DATA) {
		check_data_header(packet);
		return;
	}
	CHECK(!server.kind || (h->id % 2 && server.identity));
	CHECK(!progress.kind || h->type == GRANT || h->type == RESEND);
	/* A ping may be padded. */
	if (h->type != NEED_ACK || !is_ping(h))
		CHECK_EQ(packet->size, header_size(h->type) + server.length + progress.length);
	if (h->type != RESEND && h->type != RPC_UNKNOWN)
		CHECK_EQ(h->sequence, 0);
	if (h->type == GRANT)
		CHECK_IN(h->grant.priority, 0, 7);
	if (h->type == RESEND)
		CHECK_IN(h->resend.priority, 0, 7);
	if (h->type != ACK)
		return;
	CHECK_IN(h->ack.count, 0, 5);
	for (int i = h->ack.count; i < 5; i++)
		CHECK(!h->ack.slots[i].id && !h->ack.slots[i].port);
}

bool packet_parse(struct packet *packet, const struct frame *frame)
{
	bool fragment = is_ipv4(frame) && get16(frame->bytes + 6) & (IP_MF | IP_OFFMASK);
	int start = ip_size(frame);

	packet->udp = protocol_of(frame) == IPPROTO_UDP;
	if (fragment || (!packet->udp && protocol_of(frame) != IPPROTO_HOMA))
		return false;
	if (packet->udp)
		start += sizeof(struct udphdr);
	packet->family = is_ipv4(frame) ? AF_INET : AF_INET6;
	packet->from = frame_source(frame);
	packet->to = frame_destination(frame);
	packet->level = is_ipv4(frame) ? frame->bytes[1] >> 5 : frame->bytes[0] >> 1 & 7;
	packet->size = frame->size - start;
	CHECK(packet->size >= header_size(0));
	memcpy((u8 *)&packet->h, frame->bytes + start, packet->size);
	CHECK_EQ(transport_checksum(frame), 0);
	check_header(packet);
	return true;
}

/* A frame starts at its IP header, whatever the device. */
static size_t link_length(const struct host *host)
{
	return host->device == TUN ? 0 : sizeof(struct ether_header);
}

bool frame_read(const struct host *host, struct frame *frame, int timeout_ms)
{
	struct pollfd fd = { host->wire, POLLIN };
	struct ether_header link;
	struct iovec parts[] = { { &link, link_length(host) }, { frame->bytes, MAX_FRAME } };

	while ((frame->size = readv(host->wire, parts, 2)) < 0) {
		CHECK_EQ(errno, EAGAIN);
		if (timeout_ms <= 0 || !OK(poll(&fd, 1, timeout_ms)))
			return false;
	}
	frame->size -= link_length(host);
	return true;
}

void frame_write(const struct host *host, const struct frame *frame)
{
	struct ether_header link = {
		CABLE_ADDRESS, CABLE_ADDRESS,
		htons(frame->bytes[0] >> 4 == 6 ? ETHERTYPE_IPV6 : ETHERTYPE_IP)
	};
	struct iovec parts[] = {
		{ &link, link_length(host) }, { (void *)frame->bytes, frame->size }
	};

	/* The device itself refuses a frame whose IP version is corrupt. */
	if (writev(host->wire, parts, 2) < 0)
		CHECK_EQ(errno, EINVAL);
}

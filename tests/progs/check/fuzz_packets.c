// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Malformed and out-of-state packets. Most name RPCs that exist and carry a
 * good checksum, so that they get past the first checks.
 */
#include "exchange.h"
#include "fuzz.h"
#include "script.h"

#define CALLS		16
#define FUZZ_NODES	4
#define LARGE_PORT	4001

/* The client serves too. Every large message lands in one buffer, and is sent from another. */
static struct endpoint client, server;
static struct buffer *landing, *lent;
static long offers;
static struct call calls[CALLS];
static u32 sent[CALLS];
static struct frame last_seen;

static u32 random_length(void)
{
	return 1 + roll(roll(4) ? 6000 : 200000);
}

static u64 large_length(void)
{
	return HOMA_MAX_MESSAGE_LENGTH + 1 + (roll(2) ? roll(100000) : awkward_number() >> 17);
}

static struct call serve_lent(int node, u8 version)
{
	struct iovec part = { lent->bytes, roll(2) ? lent->length : random_length() };
	struct homa_send_op op = request_op(address_of(client.family, node, SERVER_PORT), lent,
					    roll(2) ? landing : NULL, HOMA_SEND_ZEROCOPY);
	struct call call;

	op.data = (uintptr_t)&part;
	if (submit(&client, &op))
		CHECK_EQ(errno, EMSGSIZE);
	call = script_adopt(&client, node, op.id ?: 2, version);
	if (roll(2))
		inject(control_packet(&call, RPC_UNKNOWN));
	return call;
}

static void replace_call(int i)
{
	int node = 2 + roll(FUZZ_NODES);
	u8 version = (roll(8) ? (u32)node : roll(4)) % (WIRE_VERSION + 1);

	if (calls[i].id % 2)
		abort_rpc(&client, calls[i].id - 1, roll(2) * EIO);
	if (i % 2 && !roll(3))
		calls[i] = serve_lent(node, version);
	else if (i % 2)
		calls[i] = script_serve_as(&client, node, random_length(), version);
	else
		calls[i] = script_call(node, 0);
	if (!(i % 2) && !roll(3))
		calls[i].host_port = LARGE_PORT;
	calls[i].version = version;
	if (!(i % 2) && version >= 2 && roll(8))
		script_greet(&calls[i]);
	calls[i].length = roll(version == WIRE_VERSION ? 2 : 10) ? random_length() : large_length();
	sent[i] = 0;
}

static u32 offset_near(int i)
{
	return roll(4) ? roll(MIN(calls[i].length, 2 * MEGABYTE) + 1) : awkward_number();
}

static struct packet random_data(int i)
{
	u64 length = calls[i].length, offset = (roll(3) ? sent[i] : offset_near(i)) % length;
	u32 count = roll(4) ? MSS : roll(MSS);
	struct packet packet = data_packet(&calls[i], offset, MIN(count, length - offset));

	if (offset == sent[i] % length)
		sent[i] = data_end(&packet);
	if (roll(4))
		return packet;
	packet.h.data.incoming = offset_near(i);
	packet.h.data.ack_id = calls[roll(CALLS)].id;
	packet.h.data.ack_port = calls[roll(CALLS)].host_port;
	packet.h.data.limit = roll(256);
	packet.h.data.retransmit = roll(2);
	if (!roll(2))
		packet.h.data.length = awkward_number();
	if (!roll(2))
		packet.h.data.offset = awkward_number();
	if (!roll(4))
		packet.h.high.length = awkward_number();
	if (!roll(4))
		packet.h.high.offset = awkward_number();
	return packet;
}

static struct packet random_control(int i)
{
	struct packet packet = control_packet(&calls[i], GRANT + roll(START_MSG - DATA));
	struct header *h = &packet.h;

	h->sequence = awkward_number();
	if (h->type == GRANT) {
		h->grant.offset = offset_near(i);
		h->grant.priority = roll(2) ? roll(8) : roll(256);
	} else if (h->type == RESEND) {
		h->resend.offset = offset_near(i);
		h->resend.length = offset_near(i);
		h->resend.priority = roll(2) ? roll(8) : roll(256);
	} else if (h->type == CUTOFFS) {
		for (int n = 0; n < 8; n++)
			h->cutoffs.largest[n] = awkward_number();
		h->cutoffs.version = awkward_number();
	} else if (h->type == START_MSG) {
		h->start.length = roll(4) ? calls[i].length : awkward_number();
	} else if (h->type == ACK) {
		h->ack.count = roll(2) ? roll(6) : awkward_number();
		for (int n = 0; n < 5; n++) {
			h->ack.slots[n].id = calls[roll(CALLS)].id ^ roll(2);
			h->ack.slots[n].port = calls[roll(CALLS)].host_port;
		}
	}
	if (roll(h->type == GRANT || h->type == RESEND ? 2 : 10) == 1)
		add_progress(&packet, roll(2) ? offset_near(i) : awkward_number());
	if (h->type == RPC_UNKNOWN && !roll(4))
		h->flags |= FLAG_TOO_LONG;
	return packet;
}

static void mangle(struct packet *packet)
{
	switch (roll(20)) {
	case 0:
		packet->size = roll(MSS);
		break;
	case 1:
		packet->size = roll(header_size(packet->h.type) + 1);
		break;
	case 2:
		((u8 *)&packet->h)[roll(header_size(packet->h.type))] = roll(256);
		break;
	case 3:
		packet->h.id = roll(2) ? packet->h.id ^ 1 : awkward_number();
		break;
	case 4:
		packet->h.id += 2 * awkward_number();
		break;
	case 5:
		packet->h.flags = roll(256);
		packet->h.incarnation = roll(3);
		break;
	case 6:
		packet->family = packet->family == AF_INET ? AF_INET6 : AF_INET;
		break;
	case 7:
		packet->udp = true;
		break;
	case 8:
		for (int n = roll(6); n && packet->size < MSS; n--) {
			u8 option[12] = { roll(3), roll(16), roll(256) };

			add_option(packet, option, roll(13));
		}
		break;
	}
}

static void send_icmp(void)
{
	struct frame cause = last_seen, error;

	if (!roll(3))
		cause.size = MIN(cause.size, 20 + (int)roll(60));
	if (!roll(3))
		cause.bytes[20 + roll(40)] = roll(256);
	error = frame_icmp(&cause, 2, 1 + roll(roll(4) ? 4 : 12), roll(6), awkward_number());
	frame_write(&script_host, &error);
}

static void handle(const struct homa_event *event)
{
	struct homa_send_op op = reply_op(event, lent, HOMA_SEND_ZEROCOPY);

	if (event->error || event->kind == HOMA_EVENT_SENT)
		return;
	if (event->kind == HOMA_EVENT_OFFER) {
		offers++;
		accept_offer(&client, event, roll(8) ? landing : NULL, 0);
		return;
	}
	if (event->kind == HOMA_EVENT_POOL)
		OK(release_event(&client, event));
	/* Another implementation's request stays after a reply that was too long for it. */
	if (event->id % 2 && submit(&client, &op))
		OK(accept_offer(&client, event, NULL, 0));
}

/* Whatever it has been fed, the module's own packets must be well formed. */
static void read_everything(void)
{
	struct homa_event event;
	struct packet packet;
	struct frame frame;

	while (frame_read(&script_host, &frame, 0))
		if (packet_parse(&packet, &frame))
			last_seen = frame;
	while (!get_event(&client, NULL, &event, 0))
		handle(&event);
}

static void step(void)
{
	int i = roll(CALLS);
	struct packet packet;

	if (!calls[i].id || !roll(20))
		replace_call(i);
	packet = roll(3) ? random_data(i) : random_control(i);
	mangle(&packet);
	inject(packet);
	if (last_seen.size && !roll(50))
		send_icmp();
	if (!roll(10))
		read_everything();
}

TEST_FAMILIES(bad_packets_harm_nobody)
{
	script_start(variant);
	set_sysctl("timeout_ticks", 3000);
	client = open_server(variant, LARGE_PORT);
	OK(set_large(&client, 1ULL << 40, 100000));
	landing = blank(5ULL << 30);
	lent = woven(1100000, 1);
	server = open_server(variant, SERVER_PORT);
	/* This accepts UDP, but would also send every request that way. */
	if (variant == AF_INET6)
		set_sysctl("udp_port", UDP_PORT);
	start_echo(&server);
	fuzz(variant, step);
	CHECK(metric("short_packets"));
	CHECK(metric("resent_packets"));
	CHECK(offers && metric("oversize_refusals") && metric("zerocopy_bytes"));
	note("%ld RPCs, %ld requests and %ld responses began, %ld offers", metric("rpcs_created"),
	     metric("requests_received"), metric("responses_received"), offers);

	/* Nothing stays behind, though the sockets are still open. */
	WAIT_FOR((read_everything(), !live_rpcs()));
	WAIT_FOR(!pinned_pages());
	CHECK(socket_info(&client).bpool_avail_bytes >= POOL_BYTES - HOMA_BPAGE_SIZE);
}

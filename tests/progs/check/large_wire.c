// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Large messages as a scripted peer sees them. */
#include "large.h"
#include "script.h"

#define TAG		6
#define QUIET_MS	200
#define HORIZON		(16 << 20)
#define HELD_BYTES	20000

static struct endpoint end;

static void start(void)
{
	script_start(AF_INET);
	end = open_server(AF_INET, SERVER_PORT);
	take_large(&end);
}

/* The script begins a request, which the host accepts into @into. */
static struct call begin_request(int node, const struct buffer *into)
{
	struct call call = script_call(node, into->length);
	struct homa_event offer;

	call.version = WIRE_VERSION;
	CHECK(script_greet(&call));
	send_range(&call, 0, MSS);
	offer = expect_event(&end, NULL, HOMA_EVENT_OFFER, 0);
	CHECK_EQ(offer.length, into->length);
	OK(accept_offer(&end, &offer, into, 0));
	return call;
}

/* The host begins a request, and the script answers its greeting. */
static struct call begin_serving(struct homa_send_op *op, int node, const struct buffer *data,
				 enum way way, u8 version)
{
	struct call call;

	*op = request_op(address_of(AF_INET, node, SERVER_PORT), data, NULL, HOMA_SEND_PRIVATE);
	send_by(&end, op, way);
	call = script_adopt(&end, node, op->id, version);
	expect(&call, RESEND);
	inject(control_packet(&call, RPC_UNKNOWN));
	return call;
}

static void let_host_work(const struct homa_send_op *only)
{
	struct homa_event event;

	CHECK_ERRNO(get_event(&end, only, &event, 1), EAGAIN);
}

TEST(offsets_past_4_gib_do_not_alias)
{
	struct buffer *into = blank(5 * GIBIBYTE);
	const u64 far = 4 * GIBIBYTE + MSS;
	struct packet resend;
	struct call call;

	start();
	call = begin_request(2, into);
	/* The first has the offset of the second in its low half. */
	send_range(&call, far, far + MSS);
	send_range(&call, MSS, 2 * MSS);
	/* A reader is woken to copy only once there is this much. */
	send_range(&call, 3 * MSS, 100 * MSS);
	let_host_work(NULL);
	CHECK_EQ(woven_bytes(into->bytes, 0, 3 * MSS, call.length), 2 * MSS);
	CHECK_EQ(woven_bytes(into->bytes + far, far, 2 * MSS, call.length), MSS);

	/* Progress stops at the first gap. */
	drain();
	resend = expect(&call, RESEND);
	CHECK_EQ(progress_of(&resend).offset, 2 * MSS);
}

/* By the low halves of their lengths, or by any one megabyte, the order would differ. */
TEST(a_receiver_ranks_by_all_that_remains)
{
	static const u64 lengths[] = { 4 * GIBIBYTE + LEAST_LARGE, 3 * MEGABYTE, 2 * MEGABYTE };
	struct call calls[ARRAY_SIZE(lengths)];
	int priorities[ARRAY_SIZE(lengths)] = { -1, -1, -1 };
	u32 sent[ARRAY_SIZE(lengths)] = { MSS, MSS, MSS };
	struct packet packet;

	start();
	set_sysctl("window", 10 * MSS);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		calls[i] = begin_request(2 + i, blank(lengths[i]));
	for (int round = 0; round < 20; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(lengths); i++, let_host_work(NULL)) {
			send_range(&calls[i], sent[i], sent[i] + MSS);
			sent[i] += MSS;
		}
		while (next_packet(&packet, 0))
			if (packet.h.type == GRANT)
				priorities[packet.to - 2] = packet.h.grant.priority;
	}
	note("priorities %d, %d and %d", priorities[0], priorities[1], priorities[2]);
	CHECK(priorities[0] >= 0 && priorities[0] < priorities[1] && priorities[1] < priorities[2]);
}

TEST(a_sender_ranks_by_all_that_remains)
{
	static const u64 lengths[] = { 4 * GIBIBYTE + LEAST_LARGE, 3 * MEGABYTE, 2 * MEGABYTE };
	struct homa_send_op ops[ARRAY_SIZE(lengths)];
	struct call calls[ARRAY_SIZE(lengths)];
	int packets[ARRAY_SIZE(lengths)] = {};
	struct packet packet;

	start();
	set_sysctl("link_mbps", 2);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		calls[i] = begin_serving(&ops[i], 2 + i, blank(lengths[i]), ZEROCOPY, WIRE_VERSION);
		packet = expect(&calls[i], DATA);
		CHECK_EQ(message_length(&packet), lengths[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		send_large_grant(&calls[i], 500000, 0);
		let_host_work(&ops[i]);
	}
	drain();
	for (int seen = 0; seen < 100; seen += packet.h.type == DATA) {
		CHECK(next_packet(&packet, PATIENCE_MS));
		packets[packet.to - 2] += packet.h.type == DATA;
	}
	/* The oldest has a small share. */
	CHECK_IN(packets[2], 80, 100);
}

/* Returns the end of the DATA that has come once the host falls quiet. */
static u64 sent_so_far(const struct homa_send_op *op)
{
	struct homa_event event;
	long packets;

	do {
		packets = metric("packets_sent_DATA");
		CHECK_ERRNO(get_event(&end, op, &event, QUIET_MS), EAGAIN);
	} while (metric("packets_sent_DATA") > packets);
	return rpc_info(&end, op->id).tx_sent;
}

/* A receiver that grants everything and confirms nothing cannot make a sender hold it all. */
TEST(a_sender_stays_near_its_receivers_progress)
{
	struct buffer *data = buffer_in_file(5 * GIBIBYTE);
	struct homa_send_op op;
	struct call call;
	u64 sent;

	start();
	/* The script reads none of this DATA, and long packets take less time. */
	set_mtu("wire", 60000);
	call = begin_serving(&op, 2, data, ZEROCOPY, WIRE_VERSION);
	send_large_grant(&call, GIBIBYTE, 0);
	sent = sent_so_far(&op);
	CHECK_IN(sent, MEGABYTE, HORIZON);
	CHECK_IN(pinned_pages(), 1, 2 * HORIZON / 4096);
	send_large_grant(&call, GIBIBYTE, 3 * MEGABYTE);
	CHECK_IN(sent_so_far(&op), sent + 1, 3 * MEGABYTE + HORIZON);

	CHECK(buffer_is_held(data));
	OK(abort_rpc(&end, op.id, 0));
	expect_event(&end, &op, 0, ECANCELED);
	CHECK(!buffer_is_held(data));
}

/* Packets carry the checksum that was right when they were made, and packet_parse() checks it. */
static int count_intact_packets(const struct call *call)
{
	struct packet packet;
	int count = 0;

	while (next_packet(&packet, QUIET_MS)) {
		int size = packet.size - DATA_HEADER;

		if (packet.h.type != DATA || !belongs(&packet, call))
			continue;
		CHECK_EQ(woven_bytes(packet.h.data.payload, data_offset(&packet), size, TAG), size);
		count++;
	}
	return count;
}

enum release { BY_ABORT, BY_TIMEOUT, BY_RESPONSE, BY_SHUTDOWN, BY_CLOSE, BY_RECALL };

/* The RPC ends while a slow qdisc has most of its packets. */
static void release_while_queued(void)
{
	static const int errors[] = { ECANCELED, ETIMEDOUT, 0, ANY_ERROR };
	struct buffer *data = woven(HELD_BYTES, TAG);
	struct homa_send_op op;
	struct call call;

	start();
	/* Behind a netem that orphans them, the sender cannot see its packets wait. */
	shell("exec tc qdisc add dev wire root netem delay 1s");
	call = begin_serving(&op, 2, data, ZEROCOPY, WIRE_VERSION);
	WAIT_FOR((let_host_work(&op), rpc_info(&end, op.id).tx_sent == HELD_BYTES));
	CHECK(pinned_pages());
	CHECK_EQ(count_intact_packets(&call), 0);
	call.length = 1;
	if (variant == BY_ABORT)
		OK(abort_rpc(&end, op.id, 0));
	else if (variant == BY_TIMEOUT)
		set_sysctl("timeout_ticks", 100);
	else if (variant == BY_RESPONSE)
		send_range(&call, 0, 1);
	else if (variant == BY_SHUTDOWN)
		OK(shutdown(end.fd, SHUT_RDWR));
	if (variant == BY_CLOSE)
		close_endpoint(&end);
	else if (variant == BY_RECALL)
		OK(ioctl(end.fd, HOMAIOCRECALL));
	else
		expect_event(&end, &op, HOMA_EVENT_POOL, errors[variant]);
	buffer_set(data, SCRIBBLE);
	sleep_ms(1000);
	CHECK(count_intact_packets(&call) >= HELD_BYTES / 1500);
	check_nothing_left();
}

#define ADD_RELEASE(name, how) \
	ADD_CASE(release_while_queued, add_##name, "queued_packets_outlive_" #name, how, SHARED)

ADD_RELEASE(an_abort, BY_ABORT)
ADD_RELEASE(a_timeout, BY_TIMEOUT)
ADD_RELEASE(the_response, BY_RESPONSE)
ADD_RELEASE(a_shutdown, BY_SHUTDOWN)
ADD_RELEASE(the_socket, BY_CLOSE)
ADD_RELEASE(a_recall, BY_RECALL)

TEST(an_older_server_is_sent_no_piece_of_a_large_request)
{
	struct homa_send_op op;

	start();
	for (int version = 0; version < WIRE_VERSION; version++) {
		begin_serving(&op, 2 + version, blank(ENDLESS), version, version);
		expect_event(&end, &op, 0, EMSGSIZE);
	}
	CHECK_EQ(metric("packets_sent_DATA"), 0);
	check_nothing_left();
}

TEST(an_older_client_is_sent_no_piece_of_a_large_response)
{
	struct call call = script_call(2, 100);
	struct homa_event event;
	struct homa_send_op op;

	start();
	CHECK(script_greet(&call));
	send_range(&call, 0, 100);
	event = expect_event(&end, NULL, HOMA_EVENT_POOL, 0);
	op = reply_op(&event, blank(LEAST_LARGE), 0);
	CHECK_ERRNO(submit(&end, &op), EMSGSIZE);
	CHECK(expect(&call, RPC_UNKNOWN).h.flags & FLAG_FINISHED);
	CHECK_EQ(metric("packets_sent_DATA"), 0);
	check_nothing_left();
}

/* EMSGSIZE says that a request never ran. Its server may have raised the limit since refusing. */
TEST(a_late_refusal_is_not_believed)
{
	struct homa_send_op op;
	struct packet refusal;
	struct call call;

	start();
	call = begin_serving(&op, 2, blank(LEAST_LARGE), WHOLE, WIRE_VERSION);
	send_large_grant(&call, LEAST_LARGE, 0);
	CHECK_EQ(sent_so_far(&op), LEAST_LARGE);
	refusal = control_packet(&call, RPC_UNKNOWN);
	refusal.h.flags |= FLAG_TOO_LONG;
	inject(refusal);
	let_host_work(&op);

	refusal.h.flags |= FLAG_FINISHED;
	inject(refusal);
	expect_event(&end, &op, 0, EMSGSIZE);
}

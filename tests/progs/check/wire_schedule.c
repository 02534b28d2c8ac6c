// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Scheduling, as seen on the wire. Each observation is made twice: it must hold
 * as the module ships, and must not with its mechanism switched off.
 */
#include "script.h"

#define SUITE "wire"

/* A longer wait could only catch more. */
#define QUIET_MS	100

static char switch_path[96];

static void restore_switch(void)
{
	write_file(switch_path, "0");
}

static void use_switch(const char *name)
{
	snprintf(switch_path, sizeof(switch_path), "/sys/module/homa/parameters/%s", name);
	if (access(switch_path, F_OK))
		skip("the module was built without HOMA_TESTING=1");
	atexit(restore_switch);
	OK(write_file(switch_path, "1"));
}

/* Returns the end of all the DATA that comes, which is at least @due. */
static u32 collect(const struct call *call, u32 high, u32 due)
{
	long quiet;
	struct packet packet;

	while (high < due) {
		packet = expect(call, DATA);
		high = MAX(high, data_end(&packet));
	}
	quiet = now_ms() + QUIET_MS;
	while (next_packet(&packet, quiet - now_ms()))
		if (belongs(&packet, call) && packet.h.type == DATA)
			high = MAX(high, data_end(&packet));
	return high;
}

static bool stays_within_grants(const struct call *call, u32 length)
{
	struct packet first = expect(call, DATA);
	u32 granted = first.h.data.incoming, high = data_end(&first);

	CHECK_IN(granted, 1, length / 2);
	for (;;) {
		high = collect(call, high, granted - MIN(granted, MSS));
		if (high > granted)
			return false;
		if (granted == length)
			return collect(call, high, length) == length;
		granted = MIN(granted + length / 5 + 1, length);
		send_grant(call, granted, 0);
		/* A late, smaller grant takes nothing back. */
		send_grant(call, 1, 0);
	}
}

static bool request_waits_for_grants(int family)
{
	struct endpoint client;
	struct call call;

	script_start(family);
	client = open_client(family);
	call = script_serve(&client, 2, 300000);
	return stays_within_grants(&call, 300000);
}

static bool response_waits_for_grants(int family)
{
	struct endpoint server;
	struct message message;
	struct call call;

	script_start(family);
	server = open_server(family, SERVER_PORT);
	call = script_call(2, 100);
	send_range(&call, 0, 100);
	message = take(&server, 100, 100);
	reply(&server, &message, 300000, 1);
	return stays_within_grants(&call, 300000);
}

TEST_FAMILIES(no_scheduled_byte_precedes_its_grant)
{
	CHECK(request_waits_for_grants(variant));
	CHECK(response_waits_for_grants(variant));
}

TEST_ALONE(bytes_precede_grants_when_grants_are_ignored)
{
	use_switch("ignore_grants");
	CHECK(!request_waits_for_grants(AF_INET));
	CHECK(!response_waits_for_grants(AF_INET));
}

struct sender {
	struct call call;
	u32 sent, granted;
	int priority;
};

#define SENDERS 3

static void read_grants(struct sender *senders, int timeout_ms)
{
	struct packet packet;

	for (; next_packet(&packet, timeout_ms); timeout_ms = 0) {
		struct sender *sender = &senders[packet.to - 2];

		if (packet.h.type != GRANT)
			continue;
		CHECK(packet.h.grant.offset <= sender->call.length);
		sender->granted = MAX(sender->granted, packet.h.grant.offset);
		sender->priority = packet.h.grant.priority;
	}
}

/* As a switch would choose: by priority, and then whoever came first. */
static struct sender *next_sender(struct sender *senders)
{
	struct sender *best = NULL;

	for (struct sender *s = senders; s < senders + SENDERS; s++)
		if (s->sent < s->granted && (!best || s->priority > best->priority))
			best = s;
	return best;
}

/* The longest message starts first, and the shortest last. */
static bool shortest_finishes_first(int family)
{
	struct sender senders[SENDERS];
	struct endpoint server;
	bool in_order = true;

	script_start(family);
	set_sysctl("window", 10 * MSS);
	server = open_server(family, SERVER_PORT);
	for (int i = 0; i < SENDERS; i++) {
		senders[i] = (struct sender){ script_call(2 + i, 150000 - 30000 * i), MSS, MSS };
		send_range(&senders[i].call, 0, MSS);
	}
	for (int left = SENDERS; left;) {
		struct sender *s;
		u32 end;

		read_grants(senders, next_sender(senders) ? 0 : PATIENCE_MS);
		s = next_sender(senders);
		if (!s)
			continue;
		end = MIN(s->sent + MSS, s->granted);
		send_range(&s->call, s->sent, end);
		s->sent = end;
		if (end < s->call.length)
			continue;
		take(&server, end, end);
		left--;
		in_order &= s == &senders[left];
	}
	return in_order;
}

TEST_FAMILIES(the_shortest_of_three_senders_finishes_first)
{
	CHECK(shortest_finishes_first(variant));
}

TEST_ALONE(the_shortest_waits_without_receiver_srpt)
{
	use_switch("no_receiver_srpt");
	CHECK(!shortest_finishes_first(AF_INET));
}

/* The long message would hold the link for four seconds, and needs no grant. */
static bool short_overtakes_long(bool paced)
{
	struct call slow, quick;
	struct endpoint client;
	struct packet packet;
	u32 slow_sent = 0;

	script_start(AF_INET);
	set_sysctl("unsched_bytes", 500000);
	if (paced)
		set_sysctl("link_mbps", 1);
	else
		shell("exec tc qdisc add dev wire root tbf rate 1mbit burst 1600 limit 10mb");
	client = open_client(AF_INET);
	slow = script_serve(&client, 2, 500000);
	expect(&slow, DATA);
	quick = script_serve(&client, 3, 20000);
	for (;;) {
		CHECK(next_packet(&packet, PATIENCE_MS));
		if (packet.h.type != DATA)
			continue;
		if (belongs(&packet, &slow))
			slow_sent = data_end(&packet);
		if (belongs(&packet, &quick) && data_end(&packet) == 20000)
			return slow_sent < 400000;
	}
}

TEST(a_short_message_overtakes_on_a_slow_link)
{
	CHECK(short_overtakes_long(false));
}

TEST(a_short_message_overtakes_on_a_paced_link)
{
	CHECK(short_overtakes_long(true));
}

TEST_ALONE(a_short_message_waits_without_sender_srpt)
{
	use_switch("no_sender_srpt");
	CHECK(!short_overtakes_long(false));
}

/* Left to itself, fq would give the long message as many bytes as all of them. */
TEST(one_packet_messages_get_more_than_a_fair_share)
{
	const int count = 40, length = 1000;
	struct endpoint client;
	struct packet packet;
	int long_packets = 0;
	struct call slow;

	script_start(AF_INET);
	set_sysctl("unsched_bytes", 500000);
	shell("tc qdisc add dev wire root handle 1: tbf rate 4mbit burst 1600 limit 10mb");
	shell("tc qdisc add dev wire parent 1:1 fq");
	client = open_client(AF_INET);
	slow = script_serve(&client, 2, 500000);
	for (int i = 0; i < 20; i++)
		expect(&slow, DATA);
	for (int i = 0; i < count; i++)
		script_serve(&client, 3, length);
	for (int seen = 0; seen < count;) {
		CHECK(next_packet(&packet, PATIENCE_MS));
		if (packet.h.type != DATA)
			continue;
		if (!belongs(&packet, &slow))
			seen++;
		else if (seen)
			long_packets++;
	}
	CHECK_IN(long_packets, 0, count * length / MSS / 2);
}

static void send_cutoffs(const struct call *call)
{
	static const u32 largest[] = { 0, 0, 0, 0, 1000000, 15000, 2800, 200 };
	struct packet packet = control_packet(call, CUTOFFS);

	for (int i = 0; i < 8; i++)
		packet.h.cutoffs.largest[i] = largest[i];
	packet.h.cutoffs.version = 77;
	inject(packet);
}

/* The level that DATA has up to @end, or -1 if it varies. */
static int level_up_to(const struct call *call, u32 end)
{
	struct packet packet = expect(call, DATA);
	int level = packet.level;

	while (data_end(&packet) < end) {
		packet = expect(call, DATA);
		CHECK_EQ(packet.h.data.cutoff_version, 77);
		if (packet.level != level)
			level = -1;
	}
	return level;
}

/* One digit each for: six lengths, three grants, a resend and a control packet. */
static const char *levels_seen(int family, const char *sysctl, const char *value)
{
	static const u32 lengths[] = { 200, 201, 2800, 2801, 15000, 100000 };
	static const u8 grants[] = { 2, 0, 3 };
	static char levels[16];
	struct endpoint client;
	char *digit = levels;
	struct call call;
	u32 granted = 15000;

	script_start(family);
	set_sysctl("unsched_bytes", granted);
	if (sysctl)
		OK(try_sysctl(sysctl, value));
	client = open_client(family);
	call = script_serve(&client, 2, 1);
	send_cutoffs(&call);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		call = script_serve(&client, 2, lengths[i]);
		*digit++ = '0' + level_up_to(&call, MIN(lengths[i], granted - MSS));
	}
	collect(&call, 0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(grants); i++) {
		granted += 20000;
		send_grant(&call, granted, grants[i]);
		*digit++ = '0' + level_up_to(&call, granted - MSS);
		collect(&call, 0, 0);
	}
	send_resend(&call, 20000, 100, 5);
	*digit++ = '0' + level_up_to(&call, 20100);
	*digit = '0' + expect(&call, RESEND).level;
	return levels;
}

static void check_levels(const char *seen, const char *expected)
{
	if (strcmp(seen, expected))
		FAIL("the levels were %s, not %s", seen, expected);
}

TEST_FAMILIES(dscp_follows_cutoffs_and_grants)
{
	check_levels(levels_seen(variant, NULL, NULL), "76655420357");
}

TEST(dscp_goes_through_the_priority_map)
{
	check_levels(levels_seen(AF_INET, "priority_map", "7 6 5 4 3 2 1 0"), "01122357420");
}

TEST(dscp_is_flat_with_one_priority)
{
	check_levels(levels_seen(AF_INET, "num_priorities", "1"), "00000000000");
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Streams that stand still, and answers that come late or never. */
#include "pair.h"
#include "rpc.h"

static void third_party_waits(void)
{
	enum { PAST_THE_LIMIT = 1700 };
	static struct node c;

	open_pair();
	add_node(&c, (struct setup) {});
	receive_from(&b, node_meet(&b, &c), 7);
	for (int sent = 0; sent < PAST_THE_LIMIT; progress(&b), progress(&a)) {
		if (!fi_tinject(a.ep, pattern(1), EAGER_MAX, 0, 1))
			sent++;
		else if (!sim.events)
			host.now_ms += 1000;
		CHECK(host.now_ms < 60000);
	}
	CHECK(host.now_ms > 5000);
	close_all();
}

static void refusals_are_lost(void)
{
	enum { SENDERS = 10 };
	static struct node senders[SENDERS];

	open_pair();
	sim.vague_percent = 100;
	for (int i = 0; i < 4 * SENDERS; i++) {
		if (i < SENDERS) {
			add_node(&senders[i], (struct setup) {});
			node_meet(&senders[i], &b);
		}
		send_tag(&senders[i % SENDERS], i + 1, EAGER_MAX + 1);
	}
	settle();
	for (int i = 0; i < 4 * SENDERS; i++) {
		receive_tag(&b, i + 1);
		settle();
		expect_completion(&b, i + 1, 0);
		expect_completion(&senders[i % SENDERS], i + 1, 0);
	}
	close_all();
}

/* The payload's reply is on its way when a ping finds the receiver gone. */
static void ping_overtakes_reply(unsigned int run_seed)
{
	sim_reset(run_seed);
	add_pair((struct setup) {});
	send_tag(&a, 1, LONG);
	sim.hold_above = 1000;
	receive_tag(&b, 1);
	settle();
	sim_let_go();
	progress(&b);
	expect_completion(&b, 1, 0);
	sim_sleep(&a, host.now_ms + 2500);
	node_close(&b);
	settle();
	expect_completion(&a, 1, 0);
	close_all();
}

static void delivered_sends_succeed(void)
{
	run_seeds(ping_overtakes_reply, 20);
}

/* Sends what a stream would hold if its first request were lost. */
static void send_after_gap(uint64_t stream, uint64_t count)
{
	struct endpoint *ep = container_of(a.ep, struct endpoint, fid);
	struct peer *peer = peer_get(ep, (void *)&b.name);
	struct buffer payload = buffer_of(space, EAGER_MAX);

	for (uint64_t seq = 1; seq <= count; seq++) {
		struct header header = {
			.prefix.type = WIRE_WRITE, .stream = stream, .seq = seq,
			.length = EAGER_MAX,
		};

		CHECK_EQ(rpc_start(ep, peer, &header, &payload, NULL, NULL), 0);
		ep->owed++;
	}
}

static void early_requests_are_bounded(void)
{
	size_t before;

	open_pair();
	exchange(1, 10);
	before = heap_in_use();
	for (int stream = 1; stream <= 5; stream++) {
		send_after_gap(stream, stream == 1 ? 10 : UNACCEPTED_MAX - 1);
		settle();
		CHECK_IN(heap_in_use() - before, 10 * EAGER_MAX, 5 * MB);
	}
	crash(&a);
	settle();
	CHECK(heap_in_use() < before + EAGER_MAX);
	close_all();
}

const struct test_case stall_cases[] = {
	{ "injecting goes on while the receiver waits for a third", third_party_waits },
	{ "a refusal that is lost fails no send", refusals_are_lost },
	{ "a delivered send succeeds though its receiver has closed", delivered_sends_succeed },
	{ "requests behind a gap are bounded, and do not stay", early_requests_are_bounded },
	{}
};

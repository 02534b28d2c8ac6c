// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Peers that die or restart, and endpoints that close with work left. */
#include "pair.h"
#include "provider.h"

static void dead_receiver(void)
{
	open_pair();
	for (int i = 1; i <= 20; i++)
		send_tag(&a, i, LONG);
	settle();
	crash(&b);
	settle();
	for (int i = 1; i <= 20; i++) {
		struct fi_cq_err_entry entry;

		CHECK(node_read(&a, &entry, 0) && entry.op_context);
		CHECK_EQ(entry.err, FI_ENOTCONN);
	}
	send_flagged(&a, 2, 10, FI_TRANSMIT_COMPLETE);
	settle();
	expect_completion(&a, 2, FI_ENOTCONN);
	expect_nothing(&a);
	close_all();
}

static void expect_failure(struct node *node, uintptr_t tag)
{
	struct fi_cq_err_entry entry;

	settle();
	CHECK(node_read(node, &entry, 0));
	CHECK_EQ((uintptr_t)entry.op_context, tag);
	CHECK(entry.err == FI_ENOTCONN || entry.err == FI_ECONNRESET);
}

static void dead_sender(void)
{
	open_pair();
	sim.hold_above = LONG;
	for (int i = 1; i <= 20; i++)
		send_tag(&b, i, 2 * LONG);
	send_tag(&b, 21, 10);
	receive_tag(&a, 1);
	settle();
	crash(&b);
	sim_let_go();
	expect_failure(&a, 1);
	for (int i = 2; i <= 20; i++) {
		receive_tag(&a, i);
		expect_failure(&a, i);
	}
	receive_tag(&a, 21);
	expect_completion(&a, 21, 0);
	close_all();
}

/* The receiver has asked for the payload, and nothing of its own is under way. */
static void sender_dies_when_asked(void)
{
	open_pair();
	for (int i = 1; i <= 20; i++)
		send_tag(&b, i, LONG);
	settle();
	receive_tag(&a, 20);
	progress(&a);
	progress(&b);
	crash(&b);
	expect_failure(&a, 20);
	close_all();
}

static void restarted_peer(void)
{
	open_pair();
	exchange(1, 10);
	restart_b();
	send_flagged(&a, 2, 10, FI_TRANSMIT_COMPLETE);
	settle();
	expect_completion(&a, 2, FI_ECONNRESET);
	exchange(3, LONG);

	for (int i = 4; i < 6; i++) {
		send_tag(&b, i, 10);
		receive_tag(&a, i);
		settle();
		expect_completion(&a, i, 0);
		restart_b();
	}
	close_all();
}

/* One message completes and one is injected, and b reads neither. */
static void lose_two(void)
{
	open_pair();
	send_tag(&a, 1, 10);
	expect_completion(&a, 1, 0);
	CHECK_EQ(fi_tinject(a.ep, "", 1, 0, 2), 0);
}

static void notice_loss(void)
{
	CHECK_EQ(times_printed(LOSS), 0);
	restart_b();
	settle();
	CHECK_EQ(times_printed(LOSS), 1);
}

static void end_loss(void)
{
	expect_nothing(&a);
	exchange(9, 10);
	close_all();
}

static void loss_goes_to_pending(void)
{
	lose_two();
	send_flagged(&a, 3, 10, FI_TRANSMIT_COMPLETE);
	notice_loss();
	expect_completion(&a, 3, FI_ENOTCONN);
	end_loss();

	lose_two();
	CHECK_EQ(node_meet(&a, &a), 1);
	receive_from(&a, 0, 3);
	receive_from(&a, 1, 4);
	receive_tag(&a, 5);
	notice_loss();
	expect_completion(&a, 3, FI_ENOTCONN);
	end_loss();
}

static void loss_goes_to_next(void)
{
	lose_two();
	notice_loss();
	expect_nothing(&a);
	send_tag(&a, 3, 10);
	expect_completion(&a, 3, FI_ENOTCONN);
	end_loss();

	lose_two();
	notice_loss();
	CHECK_EQ(fi_tinject(a.ep, "", 1, 0, 3), -FI_ENOTCONN);
	end_loss();

	lose_two();
	notice_loss();
	receive_tag(&a, 4);
	receive_from(&a, 0, 3);
	expect_completion(&a, 3, FI_ENOTCONN);
	end_loss();
}

static void close_waits_for_reader(void)
{
	enum { LATE_MS = 60000 };

	open_pair();
	sim_sleep(&b, LATE_MS);
	send_tag(&a, 1, 10);
	expect_completion(&a, 1, 0);
	CHECK_EQ(fi_tinject(a.ep, pattern(2), EAGER_MAX, 0, 2), 0);
	node_close(&a);
	CHECK_IN(host.now_ms, LATE_MS, LATE_MS + 2000);
	CHECK_EQ(times_printed("waiting to close"), 1);
	for (int i = 1; i <= 2; i++) {
		receive_tag(&b, i);
		expect_completion(&b, i, 0);
	}
	close_all();
}

static int injected;

static void receive_all_late(void)
{
	if (host.now_ms < 10000)
		return;
	host.on_nap = NULL;
	for (int i = 0; i < injected; i++)
		receive_tag(&b, 1);
}

/* Those that had no credit exist only at their sender. */
static void close_waits_for_receives(void)
{
	open_pair();
	for (injected = 0; injected < 700; progress(&a), progress(&b))
		injected += !fi_tinject(a.ep, pattern(1), EAGER_MAX, 0, 1);
	host.on_nap = receive_all_late;
	node_close(&a);
	CHECK(!host.on_nap);
	for (int i = 0; i < injected; i++)
		expect_completion(&b, 1, 0);
	close_all();
}

static void crash_b_late(void)
{
	if (host.now_ms < 10000)
		return;
	host.on_nap = NULL;
	sim_crash(&b);
}

static void close_ends_with_peer(void)
{
	lose_two();
	sim_sleep(&b, INT64_MAX);
	host.on_nap = crash_b_late;
	node_close(&a);
	CHECK_IN(host.now_ms, 10000, 12000);
	CHECK_EQ(times_printed(LOSS), 1);
	close_all();
}

/* Each waits for the other to receive what it injected, and neither ever will. */
static void both_exit(void)
{
	open_pair();
	for (int count = 0; count < 1400; progress(&a), progress(&b))
		count += !fi_tinject(count % 2 ? a.ep : b.ep, space, EAGER_MAX, 0, 1);
	provider.cleanup();
	CHECK_IN(host.now_ms, 0, 5000);
	CHECK(times_printed("messages were lost"));
	close_all();
}

/* These have not completed, so nothing was promised. */
static void close_abandons_the_rest(void)
{
	char *bytes = calloc(1, LONG);

	open_pair();
	for (int i = 0; i < 20; i++)
		CHECK_EQ(fi_tsend(a.ep, bytes, LONG, NULL, 0, 1, bytes), 0);
	settle();
	node_close(&a);
	free(bytes);
	receive_tag(&b, 1);
	expect_failure(&b, 1);
	close_all();
}

/* The buffer of a send that was given up may already hold something else. */
static void lingering_abandons_the_rest(void)
{
	open_pair();
	sim_sleep(&b, 1000);
	send_tag(&a, 1, LONG);
	CHECK_EQ(fi_tinject(a.ep, pattern(2), 10, 0, 2), 0);
	receive_tag(&b, 1);
	node_close(&a);
	settle();
	expect_failure(&b, 1);
	receive_tag(&b, 2);
	expect_completion(&b, 2, 0);
	close_all();
}

/* Two hosts with one address give their first endpoints the same port. */
static void namesake_gets_nothing(void)
{
	static struct node elsewhere, here;
	fi_addr_t other;

	sim_reset(1);
	node_open(&elsewhere, (struct setup) { .host = "127.0.0.1" });
	node_close(&elsewhere);
	add_node(&here, (struct setup) {});
	CHECK_EQ(here.name.sin6_port, elsewhere.name.sin6_port);
	other = node_meet(&here, &elsewhere);
	receive_from(&here, other, 1);
	CHECK_EQ(fi_tinject(here.ep, pattern(1), 10, other, 1), 0);
	settle();
	expect_completion(&here, 1, FI_EADDRNOTAVAIL);
	CHECK_EQ(times_printed("is not the endpoint that was meant"), 1);
	close_all();
}

const struct test_case failure_cases[] = {
	{ "sends to a dead peer fail", dead_receiver },
	{ "transfers from a dead peer fail", dead_sender },
	{ "so does one that it had just been asked for", sender_dies_when_asked },
	{ "a restarted peer costs one error", restarted_peer },
	{ "a message for another endpoint of the same name is refused", namesake_gets_nothing },
	{ "the loss of completed sends fails what is pending", loss_goes_to_pending },
	{ "or else the next call that names the peer", loss_goes_to_next },
	{ "closing waits for a receiver that reads late", close_waits_for_reader },
	{ "closing waits for receives of what was injected", close_waits_for_receives },
	{ "closing ends when the receiver dies", close_ends_with_peer },
	{ "two that exit do not wait for each other", both_exit },
	{ "closing abandons sends that have not completed", close_abandons_the_rest },
	{ "also while it waits for those that have", lingering_abandons_the_rest },
	{}
};

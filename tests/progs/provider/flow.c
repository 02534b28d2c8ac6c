// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Where payloads wait, and how much memory and work a flood takes. */
#include <sys/param.h>

#include "pair.h"

#define PEERS		100
#define KEPT_MAX	(32 * MB)	/* of unexpected payload, */
#define PEER_CREDIT	(128 << 10)	/* and more for each peer */
#define ANNOUNCEMENT	200
#define INJECTED_MAX	(64 * MB)
#define LATER		1000000		/* a tag that no flood has */

static struct node peers[PEERS];

static void add_peers(int count)
{
	for (int i = 0; i < count; i++) {
		add_node(&peers[i], (struct setup) {});
		node_meet(&peers[i], &b);
	}
}

static void payload_waits_at_sender(void)
{
	size_t before;

	open_pair();
	before = heap_in_use();
	for (int i = 1; i <= 50; i++)
		send_tag(&a, i, LONG);
	settle();
	expect_nothing(&a);
	CHECK(heap_in_use() - before < 100000);

	/* Some were offered and held, and some must be asked for. */
	for (int i = 50; i; i--) {
		receive_tag(&b, i);
		settle();
		expect_completion(&a, i, 0);
		expect_completion(&b, i, 0);
	}
	CHECK_IN(sim.placed_bytes, 50 * LONG, 50 * LONG + 10000);
	CHECK(sim.copied_bytes < 100000 && sim.pooled_bytes < 100000);
	close_all();
}

static void short_overtakes_long(void)
{
	open_pair();
	sim.hold_above = LONG;
	for (int i = 1; i <= 20; i++) {
		send_tag(&a, i, PATTERN_MAX);
		receive_tag(&b, i);
	}
	settle();
	exchange(21, EAGER_MAX);
	exchange(22, EAGER_MAX + 1);
	close_all();
}

/* Between them, they hold all the send memory that requests may share. */
static void sleepers_stop_nobody(void)
{
	enum { SLEEPERS = 40 };

	sim.send_memory = 8 * MB;
	sim.hold_above = 2 * LONG;
	add_pair((struct setup) {});
	add_peers(SLEEPERS);
	for (int n = 0; n < SLEEPERS; n++) {
		sim_sleep(&peers[n], INT64_MAX);
		send_tag(&peers[n], 100 + n, PATTERN_MAX);
		receive_tag(&b, 100 + n);
		CHECK_EQ(node_meet(&a, &peers[n]), n + 1);
		for (int i = 0; i < 50; i++)
			CHECK_EQ(fi_send(a.ep, space, EAGER_MAX, NULL, n + 1, space), 0);
	}
	settle();
	while (fi_cq_read(a.cq, space, 1) == 1)
		;
	exchange(1, LONG);
	exchange(2, 10);
	close_all();
}

/* Returns how many there were. */
static int take_completions(struct node *node)
{
	struct fi_cq_err_entry entry;
	int count = 0;

	for (; node_read(node, &entry, 0); count++)
		CHECK_EQ(entry.err, 0);
	return count;
}

/* Posts a receive for any tag, and lets the two work until it has @tag. Returns sends done. */
static int expect_next(struct node *sender, struct node *receiver, uintptr_t tag, size_t length)
{
	struct fi_cq_err_entry entry;
	int sent = 0;

	CHECK_EQ(fi_trecv(receiver->ep, space, length, NULL, FI_ADDR_UNSPEC, 0, ANY_TAG, space), 0);
	for (int tries = 0; !node_read(receiver, &entry, 0); tries++) {
		CHECK(tries < 1000);
		sent += take_completions(sender);
	}
	CHECK(!entry.err && entry.len == length);
	CHECK_EQ(entry.tag, tag);
	CHECK(!memcmp(space, pattern(tag), length));
	return sent;
}

/* Returns what @node's work adds to the heap, while all work until they rest. */
static long growth_of(const struct node *node, int senders)
{
	long growth = 0;

	for (int quiet = 0; quiet < 3; quiet = sim.events ? 0 : quiet + 1) {
		size_t before;

		progress(&a);
		for (int i = 0; i < senders; i++)
			progress(&peers[i]);
		before = heap_in_use();
		progress(node);
		growth += heap_in_use() - before;
	}
	return growth;
}

static void flood_of(int count, size_t length)
{
	int sent = 0;

	open_pair();
	for (int i = 1; i <= count; i++)
		send_tag(&a, i, length);
	send_tag(&a, LATER, length);
	CHECK_IN(growth_of(&b, 0), 0, KEPT_MAX + PEER_CREDIT + count * ANNOUNCEMENT);
	receive_tag(&b, LATER);
	settle();
	expect_completion(&b, LATER, 0);
	for (int i = 1; i <= count; i++)
		sent += expect_next(&a, &b, i, length);
	settle();
	CHECK_EQ(sent + take_completions(&a), count + 1);

	/* The credit has come back. */
	for (int i = 0; i < 10; i++) {
		exchange(1, length);
		expect_nothing(&b);
	}
	send_tag(&a, 2, length);
	expect_completion(&a, 2, 0);
	close_all();
}

static void receiver_is_bounded(void)
{
	flood_of(5000, EAGER_MAX);
	flood_of(30000, 4000);
}

static void many_sources(void)
{
	enum { EACH = 40 };
	struct fi_cq_err_entry entry;

	open_pair();
	add_peers(PEERS);
	for (int n = 0; n < PEERS; n++) {
		CHECK_EQ(node_meet(&b, &peers[n]), n + 1);
		for (int i = 1; i <= EACH; i++)
			send_tag(&peers[n], i, EAGER_MAX);
	}
	CHECK_IN(growth_of(&b, PEERS), 0, KEPT_MAX + PEERS * (PEER_CREDIT + EACH * ANNOUNCEMENT));

	/* A newcomer is served though the others hold all the memory. */
	exchange(LATER, EAGER_MAX);
	for (int i = 0; i < EACH * PEERS; i++) {
		int n = PEERS - 1 - i % PEERS;

		receive_from(&b, n + 1, EACH - i / PEERS);
		for (int tries = 0; !node_read(&b, &entry, 0); tries++) {
			CHECK(tries < 100);
			progress(&peers[n]);
		}
		CHECK(!entry.err && !memcmp(space, pattern(entry.tag), EAGER_MAX));
		CHECK_EQ(b.source, n + 1);
	}
	close_all();
}

static void inflate_credit(bool request, char *head, size_t *length)
{
	if (!request)
		head[offsetof(struct reply, credit) + 1] = 1;
}

static void credit_is_enforced(void)
{
	struct fi_cq_err_entry entry;

	open_pair();
	sim.mangle = inflate_credit;
	for (int i = 1; i <= 1000; i++)
		send_tag(&a, i, EAGER_MAX);
	CHECK_IN(growth_of(&b, 0), 0, KEPT_MAX + 2 * MB);
	do {
		CHECK(node_read(&a, &entry, 0));
	} while (!entry.err);
	close_all();
}

/* Injects tags from @next on, until it is refused though both have worked. Returns the next. */
static int inject_until_full(int next)
{
	for (int refusals = 0; refusals < 100;) {
		ssize_t result = fi_tinject(a.ep, pattern(next), EAGER_MAX, 0, next);

		CHECK(next < 4000);
		CHECK(!result || result == -FI_EAGAIN);
		next += !result;
		refusals = result ? refusals + 1 : 0;
		progress(&a);
		progress(&b);
	}
	return next;
}

static void injector_is_bounded(void)
{
	size_t before;
	int next;

	open_pair();
	before = heap_in_use();
	next = inject_until_full(1);
	CHECK_IN(heap_in_use() - before, INJECTED_MAX, INJECTED_MAX + KEPT_MAX + 2 * MB);

	/* Time alone does not raise the limit. */
	settle();
	CHECK_EQ(inject_until_full(next), next);
	for (int i = 1; i < next; i++)
		expect_next(&a, &b, i, EAGER_MAX);
	settle();
	CHECK(heap_in_use() - before < MB);
	close_all();
}

/* The receiver wants a message that the injector has yet to be allowed to send. */
static void later_tag_behind_injections(void)
{
	enum { WANTED = 2500 };
	int next = 1;

	open_pair();
	receive_tag(&b, WANTED);
	while (next < WANTED) {
		next = inject_until_full(next);
		host.now_ms += 250;
		CHECK(host.now_ms < 20000);
	}
	CHECK(host.now_ms > 2000);
	settle();
	expect_completion(&b, WANTED, 0);
	for (int i = 1; i < WANTED; i++)
		expect_next(&a, &b, i, EAGER_MAX);
	close_all();
}

enum { CROWD = 12 };

static void add_crowd(unsigned int run_seed, size_t send_memory)
{
	sim_reset(run_seed);
	sim.send_memory = send_memory;
	for (int n = 0; n < CROWD; n++)
		add_node(&peers[n], (struct setup) {});
	for (int i = 0; i < CROWD * CROWD; i++)
		node_meet(&peers[i / CROWD], &peers[i % CROWD]);
}

static void await_crowd(int left)
{
	for (int i = 0; left; i++) {
		CHECK(i < 100000);
		host.now_ms++;
		left -= take_completions(&peers[below(CROWD)]);
	}
}

/* Requests alone could fill every socket's send memory, and leave none for replies. */
static void flood_all_to_all(unsigned int run_seed)
{
	bool lent = run_seed % 4 >= 2;
	int each = lent ? 4 * CROWD : 20 * CROWD;

	add_crowd(run_seed, MB);
	for (int i = 0; i < CROWD * each; i++) {
		size_t length = EAGER_MAX + (lent ? below(MB) : chance(10));

		CHECK_EQ(fi_tsend(peers[i / each].ep, pattern(1), length, NULL, i % CROWD, 1,
				  space), 0);
	}
	if (run_seed % 2)
		settle();
	for (int i = 0; i < CROWD * each; i++)
		receive_tag(&peers[i % CROWD], 1);
	await_crowd(2 * CROWD * each);
	close_all();
}

static void floods_do_not_deadlock(void)
{
	run_seeds(flood_all_to_all, 4);
}

static void access_all_to_all(unsigned int run_seed)
{
	enum { EACH = 3 * CROWD, KEY = 1 };
	struct fid_mr *regions[CROWD];

	add_crowd(run_seed, run_seed % 2 ? MB : 10 * MB);
	for (int n = 0; n < CROWD; n++)
		regions[n] = node_expose(&peers[n], space, sizeof(space), ALL_RIGHTS, KEY);
	for (int i = 0; i < CROWD * EACH; i++) {
		struct fid_ep *ep = peers[i / EACH].ep;
		size_t length = HOMA_MAX_MESSAGE_LENGTH - below(chance(50) ? 100 : 500000);
		fi_addr_t to = i % CROWD;

		if (run_seed % 4 < 2 || chance(50))
			CHECK_EQ(fi_write(ep, pattern(1), length, NULL, to, 0, KEY, space), 0);
		else
			CHECK_EQ(fi_read(ep, space + MB, length, NULL, to, 0, KEY, space), 0);
	}
	await_crowd(CROWD * EACH);
	for (int n = 0; n < CROWD; n++)
		CHECK_EQ(fi_close(&regions[n]->fid), 0);
	close_all();
}

static void accesses_do_not_deadlock(void)
{
	run_seeds(access_all_to_all, 4);
}

static uint64_t steps_for(int count, size_t length, bool posted_first)
{
	uint64_t steps;

	open_pair();
	for (int i = 0; posted_first && i < count; i++)
		receive_tag(&b, 1);
	for (int i = 0; i < count; i++)
		send_tag(&a, 1, length);
	settle();
	for (int i = 0; !posted_first && i < count; i++)
		receive_tag(&b, 1);
	settle();
	CHECK_EQ(take_completions(&a) + take_completions(&b), 2 * count);
	close_all();
	steps = host.steps;
	CHECK(steps > (uint64_t)count);
	return steps;
}

/* Eight times the messages would take 64 times the steps if any list were searched. */
static void work_is_linear(void)
{
	for (int i = 0; i < 4; i++) {
		size_t length = i / 2 ? EAGER_MAX + 1 : 10;
		uint64_t few = steps_for(1000, length, i % 2);

		CHECK_IN(steps_for(8000, length, i % 2), few, 12 * few);
	}
}

const struct test_case flow_cases[] = {
	{ "a long payload waits at its sender, and is copied once", payload_waits_at_sender },
	{ "short messages overtake long ones", short_overtakes_long },
	{ "peers that sleep stop nobody else", sleepers_stop_nobody },
	{ "a flood takes bounded memory, and a later tag passes it", receiver_is_bounded },
	{ "so do floods from many sources", many_sources },
	{ "a sender that oversteps its credit is stopped", credit_is_enforced },
	{ "injected messages take bounded memory", injector_is_bounded },
	{ "a later tag passes injected messages", later_tag_behind_injections },
	{ "floods in every direction do not deadlock", floods_do_not_deadlock },
	{ "nor do long reads and writes", accesses_do_not_deadlock },
	{ "work is linear in the number of messages", work_is_linear },
	{}
};

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "pair.h"

#define NODES_MAX	256
#define HOGGED		530

struct node a, b;
char space[PATTERN_MAX];

static struct node *nodes[NODES_MAX];
static int node_count;

void add_node(struct node *node, struct setup setup)
{
	int i = 0;

	setup.host = "127.0.0.1";
	node_open(node, setup);
	while (i < node_count && nodes[i] != node)
		i++;
	CHECK(i < NODES_MAX);
	nodes[i] = node;
	node_count += i == node_count;
}

void add_pair(struct setup setup)
{
	setup.port = "1";
	add_node(&a, setup);
	setup.port = "2";
	add_node(&b, setup);
	node_meet(&a, &b);
	node_meet(&b, &a);
}

void open_pair(void)
{
	sim_reset(1);
	add_pair((struct setup) {});
}

void close_all(void)
{
	host.on_nap = NULL;
	host.oom_percent = 0;
	for (int i = 0; i < node_count; i++)
		if (nodes[i]->ep)
			sim_crash(nodes[i]);
	for (int i = 0; i < node_count; i++)
		if (nodes[i]->ep)
			node_close(nodes[i]);
	node_count = 0;
}

void crash(struct node *node)
{
	sim_crash(node);
	node_close(node);
}

void restart_b(void)
{
	crash(&b);
	add_node(&b, (struct setup) { .port = "2" });
	node_meet(&b, &a);
}

void progress(const struct node *node)
{
	if (node->ep)
		fi_cq_read(node->cq, NULL, 0);
}

void settle(void)
{
	size_t before;
	int round = 0;

	do {
		CHECK(round < 1000000);
		before = sim.requests + sim.pooled_bytes + sim.placed_bytes;
		host.now_ms += round < 100 ? 50 : 0;
		for (int i = 0; i < node_count; i++)
			progress(nodes[i]);
	} while (++round < 100 || before != sim.requests + sim.pooled_bytes + sim.placed_bytes);
}

void send_flagged(struct node *node, uintptr_t tag, size_t length, uint64_t flags)
{
	struct iovec iov = { (void *)pattern(tag), length };
	struct fi_msg_tagged msg = {
		.msg_iov = &iov, .iov_count = 1, .tag = tag, .context = (void *)tag,
	};

	CHECK_EQ(fi_tsendmsg(node->ep, &msg, flags), 0);
}

void send_tag(struct node *node, uintptr_t tag, size_t length)
{
	CHECK_EQ(fi_tsend(node->ep, pattern(tag), length, NULL, 0, tag, (void *)tag), 0);
}

void receive_from(struct node *node, fi_addr_t source, uintptr_t tag)
{
	CHECK_EQ(fi_trecv(node->ep, space, sizeof(space), NULL, source, tag, 0, (void *)tag), 0);
}

void receive_tag(struct node *node, uintptr_t tag)
{
	receive_from(node, FI_ADDR_UNSPEC, tag);
}

struct fi_cq_err_entry expect_completion(struct node *node, uintptr_t tag, int error)
{
	struct fi_cq_err_entry entry;

	if (!node_read(node, &entry, 0))
		FAIL("operation %zu has not completed", tag);
	CHECK_EQ((uintptr_t)entry.op_context, tag);
	if (entry.err != error)
		FAIL("operation %zu has error %d, not %d", tag, entry.err, error);
	if (!error && (entry.flags & FI_RECV) && (entry.flags & FI_TAGGED))
		CHECK(!memcmp(space, pattern(tag), entry.len));
	return entry;
}

void expect_nothing(struct node *node)
{
	struct fi_cq_err_entry entry;

	if (node_read(node, &entry, 0))
		FAIL("operation %zu has completed, with error %d",
		     (uintptr_t)entry.op_context, entry.err);
}

void use_up_credit(struct node *node)
{
	struct fi_msg_tagged claim = { .addr = FI_ADDR_UNSPEC, .tag = 1, .context = node };
	struct fi_cq_err_entry entry;
	static struct node hog;

	add_node(&hog, (struct setup) {});
	node_meet(&hog, node);
	for (int i = 0; i < HOGGED; i++)
		send_tag(&hog, 1, EAGER_MAX);
	settle();
	for (int i = 0; i < HOGGED; i++) {
		CHECK_EQ(fi_trecvmsg(node->ep, &claim, FI_PEEK | FI_CLAIM), 0);
		CHECK(node_read(node, &entry, 0) && !entry.err);
	}
}

void exchange(uintptr_t tag, size_t length)
{
	send_tag(&a, tag, length);
	receive_tag(&b, tag);
	settle();
	expect_completion(&a, tag, 0);
	CHECK_EQ(expect_completion(&b, tag, 0).len, length);
}

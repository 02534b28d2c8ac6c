// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Random sends, receives, peeks, claims and cancels among three endpoints. A
 * model made of array scans says which message each receive must get. All that
 * it learns from below is when a sender's nth message reaches the receiver.
 */
#include <sys/param.h>

#include "sim.h"

#define NODES		3
#define STEPS		400
#define PIECES		4

struct memory {
	struct iovec iov[PIECES];
	size_t count;
	size_t length;
};

struct op {
	bool is_send, tagged, reported, completed;
	int node;
	int peer;		/* -1: anyone */
	uint64_t tag, ignore, flags;
	struct memory memory;

	bool arrived;		/* a send: handed to the provider */
	bool taken;		/* a send: matched or discarded */
	struct op *match;	/* a receive: the send that it must get */
	int error;		/* a receive: ENOMSG or ECANCELED is due */
};

struct list {
	struct op *ops[STEPS];
	size_t count;
};

static struct world {
	struct node nodes[NODES];
	struct op ops[STEPS];
	size_t count;
	bool selective;
	struct list sent[NODES][NODES];
	size_t in_order[NODES][NODES];
	struct list posted[NODES], unexpected[NODES], claims[NODES];
} world;

/* How often each outcome was checked, to show that the runs reach them all. */
static struct {
	int early, expected, unexpected, pulled, truncated, found, not_found;
	int claimed, discarded, canceled, refused;
} seen;

static void append(struct list *list, struct op *op)
{
	list->ops[list->count++] = op;
}

static struct op *remove_at(struct list *list, size_t i)
{
	struct op *op = list->ops[i];

	for (list->count--; i < list->count; i++)
		list->ops[i] = list->ops[i + 1];
	return op;
}

static bool fits(const struct op *receive, const struct op *send)
{
	return receive->tagged == send->tagged &&
	       (receive->peer < 0 || receive->peer == send->node) &&
	       (receive->tag | receive->ignore) == (send->tag | receive->ignore);
}

static void pair(struct op *receive, struct op *send)
{
	receive->match = send;
	send->taken = true;
}

static void model_arrival(struct op *send)
{
	struct list *posted = &world.posted[send->peer];

	for (size_t i = 0; i < posted->count; i++) {
		if (fits(posted->ops[i], send)) {
			pair(remove_at(posted, i), send);
			seen.expected++;
			return;
		}
	}
	append(&world.unexpected[send->peer], send);
}

static int node_named(const struct sockaddr_in6 *name)
{
	int n = 0;

	while (world.nodes[n].name.sin6_port != name->sin6_port)
		n++;
	return n;
}

static void on_message(const struct sockaddr_in6 *from,
		       const struct sockaddr_in6 *to, size_t index)
{
	struct list *sent = &world.sent[node_named(from)][node_named(to)];
	size_t *next = &world.in_order[node_named(from)][node_named(to)];

	CHECK(index < sent->count);
	sent->ops[index]->arrived = true;
	seen.early += index != *next;
	while (*next < sent->count && sent->ops[*next]->arrived)
		model_arrival(sent->ops[(*next)++]);
}

static void model_receive(struct op *receive)
{
	struct list *unexpected = &world.unexpected[receive->node];
	size_t i = 0;

	while (i < unexpected->count && !fits(receive, unexpected->ops[i]))
		i++;
	if (i == unexpected->count) {
		if (receive->flags & FI_PEEK)
			receive->error = FI_ENOMSG;
		else
			append(&world.posted[receive->node], receive);
	} else if (receive->flags & FI_CLAIM) {
		receive->match = remove_at(unexpected, i);
	} else if (receive->flags == FI_PEEK) {
		receive->match = unexpected->ops[i];
	} else {
		pair(receive, remove_at(unexpected, i));
		seen.unexpected++;
	}
}

static unsigned int id_of(const struct op *op)
{
	return op - world.ops;
}

static uint64_t data_of(const struct op *send)
{
	return 0x0102030405060708 * (id_of(send) + 1ULL);
}

static size_t random_length(void)
{
	static const size_t edges[] = { 1, EAGER_MAX, PULL_MAX, 5 * PULL_MAX };

	if (chance(70))
		return below(200);
	if (chance(60))
		return below(3 * EAGER_MAX);
	return edges[below(COUNT(edges))] + below(3) - 1;
}

/* Each piece is an allocation, so the sanitizer sees any overrun. */
static void allocate(struct memory *memory, size_t length, size_t count,
		     const char *content)
{
	memory->length = length;
	memory->count = count;
	for (size_t i = 0; i < count; i++) {
		size_t bytes = i == count - 1 ? length : below(length + 1);
		void *piece = calloc(1, bytes);

		CHECK(piece);
		if (content)
			memcpy(piece, content + memory->length - length, bytes);
		memory->iov[i] = (struct iovec) { piece, bytes };
		length -= bytes;
	}
}

static void release(struct memory *memory)
{
	while (memory->count)
		free(memory->iov[--memory->count].iov_base);
}

static void check_bytes(const struct memory *memory, const char *content,
			size_t length)
{
	for (size_t i = 0; i < memory->count; i++) {
		const char *piece = memory->iov[i].iov_base;
		size_t bytes = MIN(memory->iov[i].iov_len, length);

		CHECK(!memcmp(piece, content, bytes));
		CHECK(bytes == memory->iov[i].iov_len || !piece[bytes]);
		content += bytes;
		length -= bytes;
	}
}

static struct op *new_op(int node)
{
	struct op *op = &world.ops[world.count++];

	*op = (struct op) { .node = node, .tagged = chance(75), .reported = true };
	if (op->tagged)
		op->tag = below(3) | (uint64_t)below(2) << 63;
	return op;
}

static ssize_t post_msg(struct op *op, void *context, uint64_t flags)
{
	struct fid_ep *ep = world.nodes[op->node].ep;
	struct fi_msg_tagged tagged = {
		.msg_iov = op->memory.iov, .iov_count = op->memory.count,
		.addr = op->peer, .tag = op->tag, .ignore = op->ignore,
		.context = context, .data = data_of(op),
	};
	struct fi_msg msg = {
		.msg_iov = op->memory.iov, .iov_count = op->memory.count,
		.addr = op->peer, .context = context, .data = data_of(op),
	};

	if (op->is_send)
		return op->tagged ? fi_tsendmsg(ep, &tagged, flags) :
				    fi_sendmsg(ep, &msg, flags);
	return op->tagged ? fi_trecvmsg(ep, &tagged, flags) :
			    fi_recvmsg(ep, &msg, flags);
}

static ssize_t post_plain_send(struct op *op)
{
	struct fid_ep *ep = world.nodes[op->node].ep;
	uint64_t data = data_of(op), tag = op->tag;
	void *buf = op->memory.iov[0].iov_base;
	size_t len = op->memory.length;
	fi_addr_t to = op->peer;

	switch (op->flags) {
	case FI_INJECT | FI_REMOTE_CQ_DATA:
		return op->tagged ? fi_tinjectdata(ep, buf, len, data, to, tag) :
				    fi_injectdata(ep, buf, len, data, to);
	case FI_INJECT:
		return op->tagged ? fi_tinject(ep, buf, len, to, tag) :
				    fi_inject(ep, buf, len, to);
	case FI_REMOTE_CQ_DATA:
		return op->tagged ?
		       fi_tsenddata(ep, buf, len, NULL, data, to, tag, op) :
		       fi_senddata(ep, buf, len, NULL, data, to, op);
	default:
		return op->tagged ? fi_tsend(ep, buf, len, NULL, to, tag, op) :
				    fi_send(ep, buf, len, NULL, to, op);
	}
}

static ssize_t post_send(struct op *op)
{
	struct fid_ep *ep = world.nodes[op->node].ep;
	const struct memory *m = &op->memory;
	bool ask = chance(70);

	if (m->count == 1) {
		op->reported = !(op->flags & FI_INJECT);
		return post_plain_send(op);
	}
	if (!op->flags && chance(50))
		return op->tagged ?
		       fi_tsendv(ep, m->iov, NULL, m->count, op->peer, op->tag, op) :
		       fi_sendv(ep, m->iov, NULL, m->count, op->peer, op);
	op->reported = ask || !world.selective;
	return post_msg(op, op, op->flags | (ask ? FI_COMPLETION : 0));
}

static void random_send(int node)
{
	struct op *op = new_op(node);
	size_t length = random_length();
	struct list *sent;
	ssize_t result;

	op->is_send = true;
	op->peer = below(NODES);
	op->flags = (chance(50) ? FI_REMOTE_CQ_DATA : 0) |
		    (length <= EAGER_MAX && chance(30) ? FI_INJECT : 0);
	allocate(&op->memory, length, chance(50) ? 1 : 1 + below(PIECES),
		 pattern(id_of(op)));
	sent = &world.sent[node][op->peer];
	result = post_send(op);
	if (op->flags & FI_INJECT)
		release(&op->memory);
	if (result == -FI_EAGAIN && (op->flags & FI_INJECT)) {
		world.count--;
		seen.refused++;
		return;
	}
	CHECK_EQ(result, 0);
	append(sent, op);
}

static ssize_t post_receive(struct op *op)
{
	struct fid_ep *ep = world.nodes[op->node].ep;
	const struct iovec *iov = op->memory.iov;
	size_t count = op->memory.count;

	if (op->flags || chance(30))
		return post_msg(op, op, op->flags | FI_COMPLETION);
	if (count > 1)
		return op->tagged ? fi_trecvv(ep, iov, NULL, count, op->peer,
					      op->tag, op->ignore, op) :
				    fi_recvv(ep, iov, NULL, count, op->peer, op);
	return op->tagged ? fi_trecv(ep, iov->iov_base, iov->iov_len, NULL,
				     op->peer, op->tag, op->ignore, op) :
			    fi_recv(ep, iov->iov_base, iov->iov_len, NULL,
				    op->peer, op);
}

static void random_receive(int node, bool peek)
{
	static const uint64_t ignores[] = { 0, 0, 1, 3, 1ULL << 63, ANY_TAG };
	static const uint64_t peeks[] = { 0, FI_CLAIM, FI_CLAIM, FI_DISCARD };
	struct op *op = new_op(node);

	op->peer = (int)below(NODES + 1) - 1;
	op->tagged |= peek;
	if (op->tagged)
		op->ignore = ignores[below(COUNT(ignores))];
	if (peek)
		op->flags = FI_PEEK | peeks[below(COUNT(peeks))];
	else
		allocate(&op->memory, MAX(random_length(), random_length()),
			 1 + below(PIECES), NULL);
	model_receive(op);
	CHECK_EQ(post_receive(op), 0);
}

/* The peek's op lives on as the receive, since the context must be the same. */
static void random_claim(int node)
{
	struct list *claims = &world.claims[node];
	struct op *op;

	if (!claims->count)
		return;
	op = remove_at(claims, below(claims->count));
	op->flags = FI_CLAIM | (chance(20) ? FI_DISCARD : 0);
	op->completed = false;
	op->match->taken = true;
	if (!(op->flags & FI_DISCARD))
		allocate(&op->memory, op->match->memory.length, 2, NULL);
	CHECK_EQ(post_receive(op), 0);
	seen.claimed++;
}

static void random_cancel(int node)
{
	struct op *op = &world.ops[below(world.count)];
	struct list *posted = &world.posted[node];
	ssize_t result = -FI_ENOENT;

	if (posted->count && chance(50))
		op = posted->ops[below(posted->count)];
	for (size_t i = 0; i < posted->count; i++) {
		if (posted->ops[i] == op) {
			remove_at(posted, i)->error = FI_ECANCELED;
			result = 0;
		}
	}
	CHECK_EQ(fi_cancel(&world.nodes[node].ep->fid, op), result);
}

static void check_received(struct op *op, const struct fi_cq_err_entry *entry)
{
	const struct op *send = op->match;
	size_t length = send->memory.length;

	CHECK_EQ(entry->tag, send->tag);
	CHECK_EQ(entry->flags & FI_REMOTE_CQ_DATA, send->flags & FI_REMOTE_CQ_DATA);
	if (send->flags & FI_REMOTE_CQ_DATA)
		CHECK_EQ(entry->data, data_of(send));
	if (!(op->flags & (FI_PEEK | FI_DISCARD)))
		length = MIN(length, op->memory.length);
	CHECK_EQ(entry->len, length);
	CHECK_EQ(entry->olen, send->memory.length - length);
	CHECK_EQ(entry->err, entry->olen ? FI_ETRUNC : 0);
	check_bytes(&op->memory, pattern(id_of(send)), length);
	if (op->flags == (FI_PEEK | FI_CLAIM))
		append(&world.claims[op->node], op);
	seen.pulled += !op->flags && length > PULL_MAX;
	seen.truncated += !!entry->olen;
	seen.found += op->flags == FI_PEEK;
	seen.discarded += !!(op->flags & FI_DISCARD);
}

/* A long send must wait for its receive, and a short one must not. */
static bool may_complete(const struct op *op)
{
	if (!op->is_send)
		return op->match || op->error;
	return op->memory.length > EAGER_MAX ? op->taken : op->arrived;
}

static bool poll_node(int node)
{
	struct fi_cq_err_entry entry;
	struct op *op;

	if (!node_read(&world.nodes[node], &entry, 0))
		return false;
	op = entry.op_context;
	CHECK(op);
	CHECK(op->node == node && op->reported && !op->completed);
	CHECK(may_complete(op));
	CHECK_EQ(entry.flags & ~FI_REMOTE_CQ_DATA,
		 (op->is_send ? FI_SEND : FI_RECV) | (op->tagged ? FI_TAGGED : FI_MSG));
	if (op->match)
		check_received(op, &entry);
	else
		CHECK_EQ(entry.err, op->error);
	seen.not_found += op->error == FI_ENOMSG;
	seen.canceled += op->error == FI_ECANCELED;
	op->completed = true;
	release(&op->memory);
	return true;
}

static void random_step(int sending, int polling)
{
	int node = below(NODES);

	sim.now_ms += below(50);
	if (chance(polling))
		poll_node(node);
	else if (chance(sending))
		random_send(node);
	else if (chance(60))
		random_receive(node, false);
	else if (chance(50))
		random_receive(node, true);
	else if (chance(50))
		random_claim(node);
	else
		random_cancel(node);
}

static void drain_and_check(void)
{
	bool busy = true;

	sim.delay_percent = 0;
	sim.refuse_percent = 0;
	for (int round = 0; busy; round++) {
		CHECK(round < 100000);
		busy = sim.rpcs;
		for (int node = 0; node < NODES; node++)
			busy |= poll_node(node) || sim.rpcs;
	}
	for (size_t i = 0; i < world.count; i++) {
		const struct op *op = &world.ops[i];

		CHECK(!op->is_send || op->arrived);
		CHECK_EQ(op->completed, op->reported && may_complete(op));
	}
}

static void run_one(unsigned int run_seed)
{
	int sending, polling;

	sim_reset(run_seed);
	memset(&world, 0, sizeof(world));
	sim.on_message = on_message;
	sim.delay_percent = below(70);
	sim.refuse_percent = below(3) * 15;
	if (chance(30))
		sim.send_memory = 1 << 20;
	world.selective = chance(50);
	sending = 25 + below(40);
	polling = 10 + below(60);

	for (int i = 0; i < NODES; i++)
		node_open(&world.nodes[i], "127.0.0.1", NULL,
			  world.selective ? FI_SELECTIVE_COMPLETION : 0);
	for (int i = 0; i < NODES; i++)
		for (int j = 0; j < NODES; j++)
			CHECK_EQ(node_meet(&world.nodes[i], &world.nodes[j]), j);
	for (int step = 0; step < STEPS; step++)
		random_step(sending, polling);

	/* Other runs close in the thick of it, for the leak checker. */
	if (chance(90))
		drain_and_check();
	for (int i = 0; i < NODES; i++)
		node_close(&world.nodes[i]);
	for (size_t i = 0; i < world.count; i++)
		release(&world.ops[i].memory);
}

/* SEED in the environment repeats one run. */
void model_run(void)
{
	if (getenv("SEED")) {
		run_one(strtoul(getenv("SEED"), NULL, 0));
		return;
	}
	for (unsigned int i = 1; i <= 200; i++)
		run_one(i);
	CHECK(seen.early && seen.expected && seen.unexpected && seen.pulled);
	CHECK(seen.truncated && seen.found && seen.not_found && seen.claimed);
	CHECK(seen.discarded && seen.canceled && seen.refused);
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Random sends, receives, peeks, claims and cancels among three endpoints. A
 * model made of array scans says which message each receive must get. All that
 * it learns from below is when a sender's nth message reaches the receiver.
 */
#include <sys/param.h>

#include "pair.h"
#include "pieces.h"

#define NODES		3
#define STEPS		400
#define LEVELS		(FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE)

struct op {
	bool is_send, tagged, reported, completed;
	int node;
	int peer;		/* -1: anyone */
	uint64_t tag, ignore, flags;
	struct pieces memory;

	/* A send */
	bool arrived;		/* handed to the provider */
	bool eager;
	bool accepted;		/* all before it have arrived too */
	bool taken;		/* matched or discarded */
	struct op *shared;	/* the FI_MULTI_RECV buffer that it has yet to be reported in */
	size_t offset, kept;	/* and its place there */

	/* A receive */
	struct op *match;	/* the send that it must get */
	int error;		/* ENOMSG or ECANCELED is due */
	bool begun;		/* FI_MULTI_RECV: it has had a message; */
	size_t used;		/* the bytes taken, */
	int unreported;		/* messages in it, */
	bool full;		/* and whether it takes no more */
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
	size_t min_multi_recv;
	uint64_t received[NODES], lost[NODES];
	struct list sent[NODES][NODES];
	size_t in_order[NODES][NODES];
	struct list posted[NODES], unexpected[NODES], claims[NODES];
} world;

/* How often each outcome was checked, to show that the runs reach them all. */
static struct {
	int early, expected, unexpected, placed, truncated, found, not_found;
	int claimed, discarded, canceled, refused, shared, filled, announced, confirmed;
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

/* Returns true if @receive takes no more. */
static bool pair(struct op *receive, struct op *send)
{
	size_t room = receive->memory.length - receive->used;

	send->taken = true;
	if (!(receive->flags & FI_MULTI_RECV)) {
		receive->match = send;
		return true;
	}
	send->shared = receive;
	send->offset = receive->used;
	send->kept = MIN(send->memory.length, room);
	receive->begun = true;
	receive->used += send->kept;
	receive->unreported++;
	receive->full = room - send->kept < world.min_multi_recv;
	return receive->full;
}

/* A shared buffer is given back rather than truncate any but its first message. */
static bool overflows(struct op *receive, const struct op *send)
{
	receive->full = receive->begun &&
			send->memory.length > receive->memory.length - receive->used;
	return receive->full;
}

static void model_arrival(struct op *send)
{
	struct list *posted = &world.posted[send->peer];

	send->accepted = true;
	for (size_t i = 0; i < posted->count;) {
		if (!fits(posted->ops[i], send)) {
			i++;
		} else if (overflows(posted->ops[i], send)) {
			remove_at(posted, i);
		} else {
			if (pair(posted->ops[i], send))
				remove_at(posted, i);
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

static void on_request(const struct sockaddr_in6 *from,
		       const struct sockaddr_in6 *to, const struct header *header)
{
	struct list *sent = &world.sent[node_named(from)][node_named(to)];
	size_t *next = &world.in_order[node_named(from)][node_named(to)];
	struct op *send;

	if (header->prefix.type != WIRE_EAGER && header->prefix.type != WIRE_ANNOUNCE)
		return;
	CHECK(header->seq < sent->count);
	send = sent->ops[header->seq];
	send->arrived = true;
	send->eager = header->prefix.type == WIRE_EAGER;
	seen.early += header->seq != *next;
	seen.announced += !send->eager && send->memory.length <= EAGER_MAX &&
			  !(send->flags & FI_MATCH_COMPLETE);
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
	} else if (!overflows(receive, unexpected->ops[i])) {
		seen.unexpected++;
		if (!pair(receive, remove_at(unexpected, i)))
			model_receive(receive);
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
	static const size_t edges[] = { 1, EAGER_MAX, EAGER_MAX, LONG };

	if (chance(70))
		return below(200);
	if (chance(60))
		return below(3 * EAGER_MAX);
	return edges[below(COUNT(edges))] + below(3) - 1;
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
	const struct pieces *m = &op->memory;
	bool ask = chance(70);

	if (m->count == 1 && !(op->flags & (LEVELS | FI_INJECT_COMPLETE))) {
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
	static const uint64_t levels[] = {
		FI_INJECT_COMPLETE, FI_TRANSMIT_COMPLETE, FI_DELIVERY_COMPLETE, FI_MATCH_COMPLETE,
	};
	struct op *op = new_op(node);
	size_t length = random_length();
	struct list *sent;
	ssize_t result;

	op->is_send = true;
	op->peer = below(NODES);
	op->flags = (chance(50) ? FI_REMOTE_CQ_DATA : 0) |
		    (length <= EAGER_MAX && chance(30) ? FI_INJECT : 0);
	if (chance(20))
		op->flags |= levels[below(COUNT(levels))];
	pieces_allocate(&op->memory, length, chance(50) ? 1 : 1 + below(PIECES), 1,
			pattern(id_of(op)));
	sent = &world.sent[node][op->peer];
	append(sent, op);
	result = post_send(op);
	if (op->flags & FI_INJECT)
		pieces_free(&op->memory);
	if (result == -FI_EAGAIN && (op->flags & FI_INJECT)) {
		world.count--;
		sent->count--;
		seen.refused++;
		return;
	}
	CHECK_EQ(result, 0);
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
	else if (!op->tagged && chance(30))
		op->flags = FI_MULTI_RECV;
	if (op->flags == FI_MULTI_RECV)
		pieces_allocate(&op->memory, world.min_multi_recv + random_length(), 1, 1, NULL);
	else if (!peek)
		pieces_allocate(&op->memory, MAX(random_length(), random_length()),
				1 + below(PIECES), 1, NULL);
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
		pieces_allocate(&op->memory, op->match->memory.length, 2, 1, NULL);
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

static void check_envelope(int node, const struct op *send, size_t length,
			   const struct fi_cq_err_entry *entry)
{
	CHECK_EQ(entry->tag, send->tag);
	CHECK_EQ(entry->flags & FI_REMOTE_CQ_DATA, send->flags & FI_REMOTE_CQ_DATA);
	if (send->flags & FI_REMOTE_CQ_DATA)
		CHECK_EQ(entry->data, data_of(send));
	CHECK_EQ(entry->len, length);
	CHECK_EQ(entry->olen, send->memory.length - length);
	CHECK_EQ(entry->err, entry->olen ? FI_ETRUNC : 0);
	if (!entry->err)
		CHECK_EQ(world.nodes[node].source, send->node);
	seen.truncated += !!entry->olen;
}

static void check_received(struct op *op, const struct fi_cq_err_entry *entry)
{
	const struct op *send = op->match;
	size_t length = send->memory.length;

	if (!(op->flags & (FI_PEEK | FI_DISCARD)))
		length = MIN(length, op->memory.length);
	check_envelope(op->node, send, length, entry);
	pieces_check(&op->memory, pattern(id_of(send)), length);
	if (op->flags == (FI_PEEK | FI_CLAIM))
		append(&world.claims[op->node], op);
	seen.placed += !op->flags && length > EAGER_MAX;
	seen.found += op->flags == FI_PEEK;
	seen.discarded += !!(op->flags & FI_DISCARD);
}

/* Empty messages can share an offset, so more than that has to agree. */
static bool describes(const struct fi_cq_err_entry *entry, const struct op *send)
{
	return (char *)send->shared->memory.iov->iov_base + send->offset == entry->buf &&
	       send->memory.length == entry->len + entry->olen &&
	       (entry->err || send->node == (int)world.nodes[send->peer].source) &&
	       (send->flags & FI_REMOTE_CQ_DATA ? entry->data == data_of(send) :
						  !(entry->flags & FI_REMOTE_CQ_DATA));
}

static void check_shared(struct op *op, const struct fi_cq_err_entry *entry)
{
	struct op *send = world.ops;

	while (send->shared != op || !describes(entry, send))
		CHECK(++send < world.ops + world.count);
	check_envelope(op->node, send, send->kept, entry);
	CHECK(!memcmp(entry->buf, pattern(id_of(send)), send->kept));
	send->shared = NULL;
	op->unreported--;
	seen.shared += send->offset && send->kept > EAGER_MAX;
}

static bool must_complete(const struct op *op)
{
	if (!op->is_send)
		return op->match || op->error || op->full;
	return op->eager || op->taken;
}

static bool may_complete(const struct op *op)
{
	if (!op->is_send)
		return must_complete(op) || op->unreported;
	if (op->flags & FI_MATCH_COMPLETE)
		return op->taken;
	if (op->flags & LEVELS)
		return op->eager ? op->accepted : op->taken;
	return op->memory.length <= EAGER_MAX || op->taken;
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
	if (op->flags == FI_MULTI_RECV && !op->unreported) {
		CHECK(entry.flags & FI_MULTI_RECV);
		CHECK_EQ(entry.err, op->error);
		seen.filled += op->full;
	} else {
		CHECK_EQ(entry.flags & ~FI_REMOTE_CQ_DATA,
			 (op->is_send ? FI_SEND : FI_RECV) | (op->tagged ? FI_TAGGED : FI_MSG));
		if (!op->is_send && !(op->flags & FI_PEEK))
			(entry.err ? world.lost : world.received)[node]++;
		if (op->unreported) {
			check_shared(op, &entry);
			return true;
		}
		if (op->match)
			check_received(op, &entry);
		else
			CHECK_EQ(entry.err, op->error);
	}
	seen.not_found += op->error == FI_ENOMSG;
	seen.canceled += op->error == FI_ECANCELED;
	seen.confirmed += op->eager && op->flags & LEVELS;
	op->completed = true;
	pieces_free(&op->memory);
	return true;
}

static void random_step(int sending, int polling)
{
	int node = below(NODES);

	host.now_ms += below(50);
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

static void check_counters(int node)
{
	struct fid_cntr **counters = world.nodes[node].counters;
	uint64_t must = 0, may = 0;

	for (const struct op *op = world.ops; op < world.ops + world.count; op++) {
		if (op->node != node || !op->is_send)
			continue;
		must += must_complete(op);
		may += must_complete(op) || (op->flags & FI_INJECT && may_complete(op));
	}
	CHECK_IN(fi_cntr_read(counters[SENDS]), must, may);
	CHECK_EQ(fi_cntr_readerr(counters[SENDS]), 0);
	CHECK_EQ(fi_cntr_read(counters[RECEIVES]), world.received[node]);
	CHECK_EQ(fi_cntr_readerr(counters[RECEIVES]), world.lost[node]);
}

static void drain_and_check(void)
{
	sim.delay_percent = 0;
	sim.refuse_percent = 0;
	for (int round = 0, quiet = 0; quiet < 3; round++) {
		bool busy = false;

		CHECK(round < 100000);
		host.now_ms++;
		for (int node = 0; node < NODES; node++)
			busy |= poll_node(node) || sim.events;
		quiet = busy ? 0 : quiet + 1;
	}
	for (size_t i = 0; i < world.count; i++) {
		const struct op *op = &world.ops[i];

		CHECK(!op->is_send || op->arrived);
		CHECK(!op->unreported);
		if (op->reported && must_complete(op))
			CHECK(op->completed);

		/* Its buffer is needed until a receive takes it. */
		if (op->is_send && op->completed && !(op->flags & FI_INJECT))
			CHECK(must_complete(op));
	}
	for (int node = 0; node < NODES; node++)
		check_counters(node);
}

static void start_node(struct node *node)
{
	add_node(node, (struct setup) {
		.bind_flags = world.selective ? FI_SELECTIVE_COMPLETION : 0,
		.counts = true,
	});
	CHECK_EQ(fi_setopt(&node->ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV,
			   &world.min_multi_recv, sizeof(world.min_multi_recv)), 0);
}

static void run_one(unsigned int run_seed)
{
	int sending, polling;

	sim_reset(run_seed);
	memset(&world, 0, sizeof(world));
	if (chance(30))
		sim.send_memory = 1 << 20;
	world.selective = chance(50);
	world.min_multi_recv = 1 + below(100);
	sending = 25 + below(40);
	polling = 10 + below(60);

	for (int i = 0; i < NODES; i++)
		start_node(&world.nodes[i]);
	for (int i = 0; i < NODES; i++)
		for (int j = 0; j < NODES; j++)
			CHECK_EQ(node_meet(&world.nodes[i], &world.nodes[j]), j);
	if (chance(20))
		use_up_credit(&world.nodes[0]);
	sim.on_request = on_request;
	sim.delay_percent = below(70);
	sim.vague_percent = 30;
	sim.refuse_percent = below(3) * 15;
	for (int step = 0; step < STEPS; step++)
		random_step(sending, polling);

	/* Other runs close in the thick of it, for the leak checker. */
	if (chance(90))
		drain_and_check();
	close_all();
	for (size_t i = 0; i < world.count; i++)
		pieces_free(&world.ops[i].memory);
}

static void agrees(void)
{
	if (!run_seeds(run_one, 200))
		return;
	CHECK(seen.early && seen.expected && seen.unexpected && seen.placed);
	CHECK(seen.truncated && seen.found && seen.not_found && seen.claimed);
	CHECK(seen.discarded && seen.canceled && seen.refused);
	CHECK(seen.shared && seen.filled && seen.announced && seen.confirmed);
}

const struct test_case model_cases[] = {
	{ "matching and order agree with the model", agrees },
	{}
};

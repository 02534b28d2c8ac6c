// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Messages, reads, writes and sums, while RPCs fail, memory runs out, the sender
 * closes or headers are damaged.
 */
#include <sys/param.h>

#include "pair.h"

#define STORM	60
#define SLOT	(4 * EAGER_MAX)
#define KEY	3

enum kind { SEND, CONFIRMED_SEND, INJECTION, WRITE, READ, SUM, KINDS };
enum outcome { PENDING, SUCCEEDED, FAILED };

/* Each has a slot of the region to itself. */
struct op {
	enum kind kind;
	enum outcome outcome;
	size_t length;
	char *bytes;
	int arrivals, place;
};

struct receive {
	enum outcome outcome;
	char *bytes;
};

static struct {
	struct op ops[STORM];
	struct receive receives[STORM];
	int receive_count;
	int errors;		/* that the sender has been given */
	bool trusted;
	bool hasty;		/* all completes at once, so a loss finds nothing pending */
	char *region;
} storm;

static struct {
	int succeeded, failed, lost, lingered;
} seen;

static unsigned int id_of(const struct op *op)
{
	return op - storm.ops;
}

static void end_op(struct op *op, bool failed)
{
	CHECK_EQ(op->outcome, PENDING);
	op->outcome = failed ? FAILED : SUCCEEDED;
	storm.errors += failed;
	if (op->kind == READ && !failed && storm.trusted)
		CHECK(!memcmp(op->bytes, pattern(id_of(op)), op->length));
	free(op->bytes);
	op->bytes = NULL;
}

static void end_receive(struct receive *receive, const struct fi_cq_err_entry *entry)
{
	CHECK_EQ(receive->outcome, PENDING);
	receive->outcome = entry->err ? FAILED : SUCCEEDED;
	if (!entry->err && storm.trusted) {
		struct op *op = &storm.ops[entry->tag];

		CHECK_EQ(entry->len, op->length);
		CHECK(!memcmp(receive->bytes, pattern(entry->tag), entry->len));
		op->arrivals++;
		op->place = receive - storm.receives;
	}
	free(receive->bytes);
	receive->bytes = NULL;
}

static bool poll_node(struct node *node)
{
	struct fi_cq_err_entry entry;

	if (!node_read(node, &entry, 0))
		return false;
	if (entry.flags & FI_REMOTE_WRITE) {
		if (storm.trusted)
			storm.ops[entry.data].arrivals++;
		return true;
	}
	CHECK(entry.op_context);
	if (node == &a)
		end_op(entry.op_context, entry.err);
	else
		end_receive(entry.op_context, &entry);
	return true;
}

static void poll_either(void)
{
	host.now_ms += below(100);
	poll_node(chance(50) ? &a : &b);
}

static ssize_t post(struct op *op)
{
	struct iovec iov = { op->bytes, op->length };
	struct fi_msg_tagged msg = {
		.msg_iov = &iov, .iov_count = 1, .tag = id_of(op), .context = op,
	};
	uint64_t offset = id_of(op) * SLOT;

	switch (op->kind) {
	case INJECTION:
		return fi_tinject(a.ep, op->bytes, op->length, 0, id_of(op));
	case WRITE:
		return fi_writedata(a.ep, op->bytes, op->length, NULL, id_of(op), 0, offset, KEY,
				    op);
	case READ:
		return fi_read(a.ep, op->bytes, op->length, NULL, 0, offset, KEY, op);
	case SUM:
		return fi_atomic(a.ep, op->bytes, op->length, NULL, 0, offset, KEY, FI_UINT8,
				 FI_SUM, op);
	default:
		return fi_tsendmsg(a.ep, &msg, op->kind == SEND ? 0 : FI_DELIVERY_COMPLETE);
	}
}

static bool is_transient(ssize_t result)
{
	return result == -FI_EAGAIN || result == -FI_ENOMEM;
}

static void start_op(struct op *op)
{
	char *slot = storm.region + id_of(op) * SLOT;
	ssize_t result;

	op->kind = below(KINDS);
	op->length = 1 + below(chance(60) ? 100 : op->kind == SUM ? 1000 :
			       op->kind == INJECTION ? EAGER_MAX : SLOT);
	if (storm.hasty) {
		op->kind = chance(50) ? SEND : INJECTION;
		op->length = 10;
	}
	op->bytes = calloc(1, op->length);
	memcpy(op->kind == READ ? slot : op->bytes, pattern(id_of(op)), op->length);
	for (int tries = 0; is_transient(result = post(op)); tries++) {
		/* A damaged number can leave a gap that nothing fills. */
		if (tries == 10000 && !storm.trusted)
			break;
		CHECK(tries < 10000);
		poll_either();
	}
	CHECK(!result || op->kind == INJECTION);
	if (op->kind == INJECTION)
		end_op(op, result);
}

static void start_receive(void)
{
	struct receive *receive = &storm.receives[storm.receive_count++];
	ssize_t result;

	receive->bytes = malloc(SLOT);
	do {
		result = fi_trecv(b.ep, receive->bytes, SLOT, NULL, FI_ADDR_UNSPEC, 0, ANY_TAG,
				  receive);
	} while (is_transient(result));
	CHECK_EQ(result, 0);
}

static struct fid_mr *begin(unsigned int run_seed, bool trusted)
{
	sim_reset(run_seed);
	add_pair((struct setup) {});
	if (chance(15))
		use_up_credit(&b);
	memset(&storm, 0, sizeof(storm));
	storm.trusted = trusted;
	storm.hasty = chance(20);
	storm.region = calloc(STORM, SLOT);
	return node_expose(&b, storm.region, STORM * SLOT, ALL_RIGHTS, KEY);
}

static void blow(void)
{
	int receiving = below(100);

	for (int i = 0; i < STORM; i++) {
		start_op(&storm.ops[i]);
		if (chance(receiving))
			start_receive();
		while (chance(70))
			poll_either();
	}
	while (storm.receive_count < STORM)
		start_receive();
	for (int i = 0; i < 1000; i++)
		poll_either();
}

static void end(struct fid_mr *region)
{
	CHECK_EQ(fi_close(&region->fid), 0);
	free(storm.region);
	close_all();
	for (int i = 0; i < STORM; i++) {
		free(storm.ops[i].bytes);
		free(storm.receives[i].bytes);
	}
}

/* Returns true if it was reported as done, and yet was lost. What failed may have been done. */
static bool check_op(const struct op *op, int *last_place)
{
	const char *slot = storm.region + id_of(op) * SLOT;
	bool done = op->arrivals;

	CHECK(op->outcome != PENDING && op->arrivals <= 1);
	if (op->kind >= WRITE)
		done = !memcmp(slot, pattern(id_of(op)), op->length);
	if (op->kind == WRITE) {
		CHECK(done || !op->arrivals);
		done = op->arrivals;
	}

	/* A sum that ran twice would be neither. */
	if (op->kind == SUM && !done)
		CHECK(!slot[0] && !memcmp(slot, slot + 1, op->length - 1));
	seen.failed += op->outcome == FAILED;
	if (op->outcome == FAILED)
		return false;
	seen.succeeded++;
	CHECK(done || op->kind == SEND || op->kind == INJECTION);
	if (op->kind < WRITE && done && !storm.errors && !times_printed(LOSS)) {
		CHECK(op->place > *last_place);
		*last_place = op->place;
	}
	return !done;
}

static bool last_send_fails(void)
{
	struct fi_msg msg = { .context = space };
	struct fi_cq_err_entry entry;

	CHECK_EQ(fi_sendmsg(a.ep, &msg, FI_TRANSMIT_COMPLETE), 0);
	settle();
	CHECK(node_read(&a, &entry, 0));
	return entry.err;
}

static void fail_at_random(unsigned int run_seed)
{
	struct fid_mr *region = begin(run_seed, true);
	int last_place = -1, lost = 0;

	sim.delay_percent = 30;
	sim.refuse_percent = 10;
	sim.fail_percent = below(4);
	sim.reject_percent = below(2) * 2;
	host.oom_percent = below(3) * 4;
	blow();
	sim.fail_percent = 0;
	sim.reject_percent = 0;
	sim.delay_percent = 0;
	sim.refuse_percent = 0;
	host.oom_percent = 0;
	settle();
	while (poll_node(&a) || poll_node(&b))
		;
	for (int i = 0; i < STORM; i++)
		lost += check_op(&storm.ops[i], &last_place);

	/* None that has matched is left waiting for its payload. */
	for (int i = 0; i < STORM; i++)
		if (storm.receives[i].outcome == PENDING)
			CHECK_EQ(fi_cancel(&b.ep->fid, &storm.receives[i]), 0);
	storm.errors += last_send_fails();
	if (lost)
		CHECK(storm.errors && times_printed(LOSS));
	seen.lost += lost;

	/* The receiver may have given up the stream, which only a send reveals. */
	last_send_fails();
	CHECK(!last_send_fails());
	end(region);
}

static void random_failures(void)
{
	if (run_seeds(fail_at_random, 300))
		CHECK(seen.lost && seen.failed > 300 && seen.succeeded > seen.failed);
}

static void receive_now_and_then(void)
{
	if (storm.receive_count < STORM && chance(10))
		start_receive();
}

static void close_at_random(unsigned int run_seed)
{
	struct fid_mr *region = begin(run_seed, true);
	int count = 1 + below(STORM), last_place = -1;

	sim.delay_percent = below(60);
	sim.refuse_percent = below(30);
	for (int i = 0; i < count; i++) {
		start_op(&storm.ops[i]);
		receive_now_and_then();
		while (chance(50))
			poll_either();
	}
	host.on_nap = receive_now_and_then;
	node_close(&a);
	host.on_nap = NULL;
	seen.lingered += host.naps > 10;
	for (int i = 0; i < count; i++) {
		free(storm.ops[i].bytes);
		storm.ops[i].bytes = NULL;
	}
	sim.delay_percent = 0;
	sim.refuse_percent = 0;
	while (storm.receive_count < STORM)
		start_receive();
	settle();
	while (poll_node(&b))
		;
	for (int i = 0; i < count; i++)
		if (storm.ops[i].outcome != PENDING)
			CHECK(!check_op(&storm.ops[i], &last_place));
	CHECK_EQ(storm.errors, 0);
	end(region);
}

static void random_closing(void)
{
	if (run_seeds(close_at_random, 200))
		CHECK(seen.lingered);
}

static void damage(bool request, char *head, size_t *length)
{
	if (chance(4))
		head[below(MIN(*length, sizeof(struct header)))] ^= 1 << below(8);
	else if (chance(1))
		*length = 1 + below(*length);
}

/* The sanitizers judge this one, and a new stream must work afterwards. */
static void damage_at_random(unsigned int run_seed)
{
	struct fid_mr *region = begin(run_seed, false);
	static struct node newcomer;

	sim.mangle = damage;
	blow();
	sim.mangle = NULL;
	add_node(&newcomer, (struct setup) {});
	node_meet(&newcomer, &a);

	/* A damaged version fails the first. */
	receive_tag(&a, run_seed);
	receive_tag(&a, run_seed);
	CHECK_EQ(fi_tinject(newcomer.ep, pattern(run_seed), 10, 0, run_seed), 0);
	settle();
	CHECK(!memcmp(space, pattern(run_seed), 10));
	end(region);
}

static void damaged_headers(void)
{
	run_seeds(damage_at_random, 300);
}

const struct test_case storm_cases[] = {
	{ "random failures lose nothing in silence", random_failures },
	{ "whenever an endpoint closes, what has completed arrives", random_closing },
	{ "damaged headers do no harm", damaged_headers },
	{}
};

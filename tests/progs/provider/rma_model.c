// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Random reads, writes and atomics among three endpoints, some of them bad, with
 * messages between them and regions that close under them. The model does each
 * on a shadow of the region at the moment that it is posted.
 */
#include <sys/param.h>

#include "arithmetic.h"
#include "compat.h"
#include "pair.h"
#include "pieces.h"

#define NODES		3
#define STEPS		250
#define ORDERED_MAX	65536
#define REGION_BYTES	300000

enum action { WRITE, READ, ATOMIC };

/* Each has one initiator, since nothing orders the operations of two. */
struct region {
	struct fid_mr *mr;
	char *memory, *shadow;
	size_t length;
	uint64_t base, rights;
};

struct op {
	int node, target;
	enum action action;
	enum family family;
	enum fi_datatype type;
	enum fi_op atomic;
	size_t offset, length;
	uint64_t address, key, flags;
	struct pieces from, compare, into;
	char *expected;		/* in @into */
	bool bad;
	bool orphaned;		/* its region has closed, so it may fail */
	bool injected, reported, completed, failed, noticed;
};

static struct world {
	struct node nodes[NODES];
	struct region regions[NODES][NODES];
	struct op ops[STEPS];
	size_t count;
	size_t first_pending;
	uint64_t last_key;
	bool selective;
	int orphaned_injections[NODES];
	int messages[NODES];	/* receives that are yet to complete */
} world;

/* How often each outcome was checked, to show that the runs reach them all. */
static struct {
	int ordered, long_reads, long_writes, fetched, denied, cut_off, noticed, injected;
} seen;

static struct region *region_of(const struct op *op)
{
	return &world.regions[op->node][op->target];
}

static bool reads(const struct op *op)
{
	return op->action == READ || op->family != PLAIN;
}

static bool writes(const struct op *op)
{
	return op->action == WRITE || (op->action == ATOMIC && op->atomic != FI_ATOMIC_READ);
}

static bool conflict(const struct op *x, const struct op *y)
{
	return region_of(x) == region_of(y) && !x->bad && !y->bad && (writes(x) || writes(y)) &&
	       x->offset < y->offset + y->length && y->offset < x->offset + x->length;
}

static uint64_t data_of(const struct op *op)
{
	return 0xabcd000000000000 + (op - world.ops);
}

static void open_region(int node, int target)
{
	static const uint64_t rights[] = { FI_REMOTE_READ, FI_REMOTE_WRITE };
	struct region *region = &world.regions[node][target];
	struct node *owner = &world.nodes[target];

	region->length = chance(50) ? REGION_BYTES : 8 + below(300);
	region->rights = chance(85) ? ALL_RIGHTS : rights[below(2)];
	region->memory = malloc(region->length);
	region->shadow = malloc(region->length);
	CHECK(region->memory && region->shadow);
	memcpy(region->memory, pattern(below(1000)), region->length);
	memcpy(region->shadow, region->memory, region->length);
	region->mr = node_expose(owner, region->memory, region->length, region->rights,
				 world.last_key += 2);
	region->base = owner->info->domain_attr->mr_mode & (MR_BASIC | FI_MR_VIRT_ADDR) ?
		       (uintptr_t)region->memory : 0;
}

static void close_region(int node, int target)
{
	struct region *region = &world.regions[node][target];

	CHECK_EQ(fi_close(&region->mr->fid), 0);
	free(region->memory);
	free(region->shadow);
	for (struct op *op = world.ops + world.first_pending; op < world.ops + world.count; op++) {
		if (region_of(op) != region || op->orphaned)
			continue;
		op->orphaned = true;
		world.orphaned_injections[node] += op->injected;
	}
}

/* The target has done @op, so unless a later one interferes its bytes are there. */
static void check_done(const struct op *op)
{
	const struct region *region = region_of(op);

	if (op->orphaned || !writes(op))
		return;
	for (const struct op *later = op + 1; later < world.ops + world.count; later++)
		if (writes(later) && conflict(op, later))
			return;
	CHECK(!memcmp(region->memory + op->offset, region->shadow + op->offset, op->length));
}

static uint64_t kind_of(const struct op *op)
{
	return op->action == ATOMIC ? FI_ATOMIC : FI_RMA;
}

static void check_notice(int node, const struct fi_cq_err_entry *entry)
{
	struct op *op = &world.ops[(entry->data & 0xffff) % STEPS];

	CHECK_EQ(entry->data, data_of(op));
	CHECK(op->target == node && op->flags & FI_REMOTE_CQ_DATA && !op->noticed && !op->bad);
	CHECK_EQ(entry->err, 0);
	CHECK_EQ(entry->flags, kind_of(op) | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA);
	check_done(op);
	op->noticed = true;
	seen.noticed++;
}

static void release(struct op *op)
{
	pieces_free(&op->from);
	pieces_free(&op->compare);
	pieces_free(&op->into);
	free(op->expected);
	op->expected = NULL;
}

static void check_completion(struct op *op, const struct fi_cq_err_entry *entry)
{
	CHECK(!op->completed && (op->reported || entry->err));
	CHECK_EQ(entry->flags, kind_of(op) | (reads(op) ? FI_READ : FI_WRITE));
	if (op->bad || entry->err) {
		CHECK(op->bad || op->orphaned);

		/* A reply that has begun cannot give a reason. */
		if (op->bad || op->action != READ || op->length <= ORDERED_MAX ||
		    entry->err != FI_ECONNRESET)
			CHECK_EQ(entry->err, FI_EACCES);
		if (op->bad)
			pieces_check(&op->into, "", 0);
		seen.denied += op->bad;
		seen.cut_off += !op->bad && op->length > ORDERED_MAX;
	} else {
		pieces_check(&op->into, op->expected, op->length);
		check_done(op);
		seen.long_reads += op->action == READ && op->length > ORDERED_MAX;
		seen.long_writes += op->action == WRITE && op->length > ORDERED_MAX;
		seen.fetched += op->family != PLAIN;
	}
	op->completed = true;
	op->failed = entry->err;
	release(op);
}

static bool poll_node(int node)
{
	struct fi_cq_err_entry entry;

	if (!node_read(&world.nodes[node], &entry, 0))
		return false;
	if (entry.flags & FI_REMOTE_WRITE) {
		check_notice(node, &entry);
	} else if (entry.flags & FI_MSG) {
		CHECK_EQ(entry.err, 0);
		CHECK(!(entry.flags & FI_REMOTE_CQ_DATA));
		world.messages[node] -= !!(entry.flags & FI_RECV);
	} else if (!entry.op_context) {
		CHECK_EQ(entry.err, FI_EACCES);
		CHECK(world.orphaned_injections[node]--);
	} else {
		CHECK_EQ(((struct op *)entry.op_context)->node, node);
		check_completion(entry.op_context, &entry);
	}
	return true;
}

/* A silent operation on a region that has closed may have ended either way. */
static void check_counter(int node, enum counted which)
{
	struct fid_cntr *counter = world.nodes[node].counters[which];
	uint64_t all = 0, failed = 0, unknown = 0;

	for (const struct op *op = world.ops; op < world.ops + world.count; op++) {
		if (op->node != node || which != (reads(op) ? READS : WRITES))
			continue;
		all++;
		failed += op->failed;
		unknown += op->orphaned && !op->reported && !op->completed;
	}
	CHECK_EQ(fi_cntr_read(counter) + fi_cntr_readerr(counter), all);
	CHECK_IN(fi_cntr_readerr(counter), failed, failed + unknown);
}

static void drain_and_check(void)
{
	for (int round = 0, quiet = 0; quiet < 20; round++) {
		bool busy = sim.ends;

		CHECK(round < 100000);
		host.now_ms++;
		for (int node = 0; node < NODES; node++)
			busy |= poll_node(node);
		quiet = busy ? 0 : quiet + 1;
	}
	for (; world.first_pending < world.count; world.first_pending++) {
		struct op *op = &world.ops[world.first_pending];

		CHECK(op->completed || !(op->reported || op->bad));
		if (!op->completed && !op->orphaned)
			pieces_check(&op->into, op->expected, op->length);
		if (op->completed || !op->orphaned)
			CHECK_EQ(op->noticed, op->flags & FI_REMOTE_CQ_DATA && !op->failed);
		release(op);
	}
	for (int node = 0; node < NODES; node++) {
		for (int target = 0; target < NODES; target++) {
			const struct region *region = &world.regions[node][target];

			CHECK(!memcmp(region->memory, region->shadow, region->length));
		}
		CHECK_EQ(world.messages[node], 0);
		check_counter(node, READS);
		check_counter(node, WRITES);
	}
}

static void choose_action(struct op *op)
{
	op->action = below(3);
	op->type = FI_UINT8;
	while (op->action == ATOMIC) {
		op->family = below(FAMILIES);
		op->type = below(FI_UINT64 + 1);
		op->atomic = below(OPS);
		if (makes_sense(op->family, op->type, op->atomic))
			break;
	}
}

static void choose_range(struct op *op)
{
	size_t room = region_of(op)->length, unit = size_of(op->type);
	size_t length = chance(60) ? below(100) : chance(30) ? ORDERED_MAX - 1 + below(3) :
							       below(REGION_BYTES);

	if (op->action == ATOMIC)
		length = MAX(unit, MIN(length, chance(90) ? 200 : ATOMIC_MAX));
	op->length = MIN(length, room) / unit * unit;
	room -= op->length;
	op->offset = chance(10) ? room : below(1 + (chance(70) ? MIN(room, 50) : room));
	op->address = region_of(op)->base + op->offset;
	op->key = fi_mr_key(region_of(op)->mr);
}

static void spoil(struct op *op)
{
	const struct region *region = region_of(op);

	op->bad = true;
	switch (op->length > 1 ? below(5) : 0) {
	case 0:
		op->key ^= chance(50) ? 1 : 1ULL << 63;
		break;
	case 1:
		op->address = region->base + region->length - op->length + 1;
		break;
	case 2:
		op->address = region->base - 1;
		break;
	case 3:
		op->address = region->base - op->length;
		break;
	default:
		op->address += 1ULL << (32 + below(32));
	}
}

static void choose_flags(struct op *op)
{
	bool plain = !reads(op);

	op->flags = chance(70) ? FI_COMPLETION : 0;
	if (plain && chance(30))
		op->flags |= FI_REMOTE_CQ_DATA;
	if (op->action != READ && op->length <= ORDERED_MAX && chance(30))
		op->flags |= FI_INJECT;
	op->reported = op->flags & FI_COMPLETION || !world.selective;
}

static struct fi_ioc *elements_of(const struct op *op, const struct pieces *pieces,
				  struct fi_ioc *ioc)
{
	for (size_t i = 0; i < pieces->count; i++)
		ioc[i] = (struct fi_ioc) {
			pieces->iov[i].iov_base, pieces->iov[i].iov_len / size_of(op->type),
		};
	return ioc;
}

static ssize_t post_atomic(struct op *op, struct fid_ep *ep)
{
	struct fi_rma_ioc remote = { op->address, op->length / size_of(op->type), op->key };
	struct fi_ioc from[PIECES], compare[PIECES], into[PIECES];
	struct fi_msg_atomic msg = {
		.msg_iov = elements_of(op, &op->from, from), .iov_count = op->from.count,
		.addr = op->target, .rma_iov = &remote, .rma_iov_count = 1,
		.datatype = op->type, .op = op->atomic, .context = op, .data = data_of(op),
	};

	elements_of(op, &op->compare, compare);
	elements_of(op, &op->into, into);
	if (op->flags != FI_COMPLETION && op->family == PLAIN)
		return fi_atomicmsg(ep, &msg, op->flags);
	if (op->flags != FI_COMPLETION && op->family == FETCHING)
		return fi_fetch_atomicmsg(ep, &msg, into, NULL, op->into.count, op->flags);
	if (op->flags != FI_COMPLETION)
		return fi_compare_atomicmsg(ep, &msg, compare, NULL, op->compare.count, into, NULL,
					    op->into.count, op->flags);
	if (op->family == PLAIN)
		return fi_atomicv(ep, from, NULL, op->from.count, op->target, op->address, op->key,
				  op->type, op->atomic, op);
	if (op->family == FETCHING)
		return fi_fetch_atomicv(ep, from, NULL, op->from.count, into, NULL, op->into.count,
					op->target, op->address, op->key, op->type, op->atomic, op);
	return fi_compare_atomicv(ep, from, NULL, op->from.count, compare, NULL, op->compare.count,
				  into, NULL, op->into.count, op->target, op->address, op->key,
				  op->type, op->atomic, op);
}

static ssize_t post_rma(struct op *op, struct fid_ep *ep)
{
	const struct pieces *local = op->action == READ ? &op->into : &op->from;
	struct fi_rma_iov remote = { op->address, op->length, op->key };
	struct fi_msg_rma msg = {
		.msg_iov = local->iov, .iov_count = local->count, .addr = op->target,
		.rma_iov = &remote, .rma_iov_count = 1, .context = op, .data = data_of(op),
	};

	if (op->flags == (FI_COMPLETION | FI_REMOTE_CQ_DATA) && local->count == 1)
		return fi_writedata(ep, local->iov->iov_base, op->length, NULL, data_of(op),
				    op->target, op->address, op->key, op);
	if (op->flags != FI_COMPLETION)
		return (op->action == READ ? fi_readmsg : fi_writemsg)(ep, &msg, op->flags);
	return (op->action == READ ? fi_readv : fi_writev)(ep, local->iov, NULL, local->count,
							   op->target, op->address, op->key, op);
}

static ssize_t post_injection(struct op *op, struct fid_ep *ep)
{
	const void *bytes = op->from.iov->iov_base;

	op->reported = false;
	op->injected = true;
	seen.injected++;
	if (op->action == ATOMIC)
		return fi_inject_atomic(ep, bytes, op->length / size_of(op->type), op->target,
					op->address, op->key, op->type, op->atomic);
	if (op->flags & FI_REMOTE_CQ_DATA)
		return fi_inject_writedata(ep, bytes, op->length, data_of(op), op->target,
					   op->address, op->key);
	return fi_inject_write(ep, bytes, op->length, op->target, op->address, op->key);
}

static ssize_t post(struct op *op)
{
	struct fid_ep *ep = world.nodes[op->node].ep;
	uint64_t extra = op->action == WRITE ? FI_REMOTE_CQ_DATA : 0;

	if ((op->flags & ~extra) == FI_INJECT && !reads(op) && !op->bad && op->from.count == 1)
		return post_injection(op, ep);
	return op->action == ATOMIC ? post_atomic(op, ep) : post_rma(op, ep);
}

static size_t random_count(void)
{
	return chance(50) ? 1 : 1 + below(PIECES);
}

/* Fills the operation's buffers, and does it on the shadow. */
static void model_operation(struct op *op)
{
	static char operands[ATOMIC_MAX], comparands[ATOMIC_MAX];
	size_t unit = size_of(op->type), count = op->length / unit;
	char *target = region_of(op)->shadow + op->offset;
	const char *content = pattern(op - world.ops);

	if (op->action == ATOMIC) {
		random_elements(op->type, operands, count);
		random_elements(op->type, comparands, count);
		if (chance(30))
			memcpy(comparands, target, op->length);
		content = operands;
	}
	if (op->action != READ)
		pieces_allocate(&op->from, op->length, random_count(), unit, content);
	if (op->family == COMPARING)
		pieces_allocate(&op->compare, op->length, random_count(), unit, comparands);
	if (reads(op)) {
		pieces_allocate(&op->into, op->length, random_count(), unit, NULL);
		op->expected = malloc(op->length);
		CHECK(op->expected);
		memcpy(op->expected, target, op->length);
	}
	if (op->action == WRITE && !op->bad)
		memcpy(target, content, op->length);
	if (op->action == ATOMIC && !op->bad)
		model_atomic(op->type, op->atomic, target, operands, comparands, count);
}

static bool races(const struct op *op)
{
	for (const struct op *other = world.ops + world.first_pending; other < op; other++) {
		if (other->completed || other->orphaned || !conflict(op, other))
			continue;
		if (MAX(op->length, other->length) > ORDERED_MAX)
			return true;
		seen.ordered++;
	}
	return false;
}

static void random_operation(int node, int target)
{
	struct op *op = &world.ops[world.count];
	uint64_t needs;
	ssize_t result;

	*op = (struct op) { .node = node, .target = target };
	choose_action(op);
	choose_range(op);
	choose_flags(op);
	needs = (reads(op) ? FI_REMOTE_READ : 0) | (writes(op) ? FI_REMOTE_WRITE : 0);
	op->bad = needs & ~region_of(op)->rights;
	if (chance(10))
		spoil(op);
	if (races(op))
		drain_and_check();
	model_operation(op);
	world.count++;
	for (int tries = 0; (result = post(op)) == -FI_EAGAIN; tries++) {
		CHECK(tries < 10000);
		poll_node(below(NODES));
	}
	CHECK_EQ(result, 0);
	if (op->flags & FI_INJECT)
		pieces_free(&op->from);
}

static void random_message(int node, int target)
{
	size_t length = below(chance(70) ? 100 : 3 * EAGER_MAX);

	CHECK_EQ(fi_recv(world.nodes[target].ep, space, length, NULL, node, space), 0);
	CHECK_EQ(fi_send(world.nodes[node].ep, pattern(0), length, NULL, target, space), 0);
	world.messages[target]++;
}

static void random_step(int polling)
{
	int node = below(NODES), target = chance(60) ? 0 : below(NODES);

	host.now_ms += below(50);
	if (chance(polling)) {
		while (poll_node(below(NODES)))
			;
	} else if (chance(3)) {
		close_region(node, target);
		open_region(node, target);
	} else if (chance(10)) {
		random_message(node, target);
	} else {
		random_operation(node, target);
	}
}

static void visit_regions(void (*visit)(int node, int target))
{
	for (int i = 0; i < NODES * NODES; i++)
		visit(i / NODES, i % NODES);
}

static void run_one(unsigned int run_seed)
{
	static const int modes[] = { 0, FI_MR_PROV_KEY, MR_BASIC };
	struct setup setup = { .mr_mode = modes[run_seed % COUNT(modes)], .counts = true };
	int polling;

	sim_reset(run_seed);
	memset(&world, 0, sizeof(world));
	sim.delay_percent = below(60);
	sim.refuse_percent = below(3) * 15;
	if (chance(30))
		sim.send_memory = MB;
	world.selective = chance(50);
	setup.bind_flags = world.selective ? FI_SELECTIVE_COMPLETION : 0;
	polling = 10 + below(50);

	for (int i = 0; i < NODES; i++)
		add_node(&world.nodes[i], setup);
	for (int i = 0; i < NODES * NODES; i++)
		node_meet(&world.nodes[i / NODES], &world.nodes[i % NODES]);
	visit_regions(open_region);
	for (int step = 0; step < STEPS; step++)
		random_step(polling);

	/* Other runs close in the thick of it, for the sanitizer. */
	if (chance(90))
		drain_and_check();
	visit_regions(close_region);
	close_all();
	for (size_t i = 0; i < world.count; i++)
		release(&world.ops[i]);
}

static void agrees(void)
{
	if (!run_seeds(run_one, 200))
		return;
	CHECK(seen.ordered && seen.long_reads && seen.long_writes && seen.fetched);
	CHECK(seen.denied && seen.cut_off && seen.noticed && seen.injected);
}

const struct test_case rma_model_cases[] = {
	{ "RMA and atomics agree with the model", agrees },
	{}
};

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Regions, and the cases of remote access that rma_model.c would seldom draw. */
#include "pair.h"
#include "pieces.h"

#define KEY	7

static void write_tag(uintptr_t tag, size_t length, uint64_t offset, uint64_t key)
{
	CHECK_EQ(fi_write(a.ep, pattern(tag), length, NULL, 0, offset, key, (void *)tag), 0);
}

static void expect_write(size_t length, uint64_t offset, uint64_t key, int error)
{
	write_tag(1, length, offset, key);
	settle();
	expect_completion(&a, 1, error);
}

static void long_ones_are_copied_once(void)
{
	char *memory = calloc(1, LONG);
	struct fid_mr *region;

	open_pair();
	region = node_expose(&b, memory, LONG, ALL_RIGHTS, KEY);
	expect_write(LONG, 0, KEY, 0);
	CHECK_EQ(fi_read(a.ep, space, LONG, NULL, 0, 0, KEY, (void *)2), 0);
	settle();
	expect_completion(&a, 2, 0);
	CHECK(!memcmp(space, pattern(1), LONG));
	CHECK(sim.copied_bytes < 1000 && sim.pooled_bytes < 1000);
	expect_nothing(&b);
	CHECK_EQ(fi_close(&region->fid), 0);
	free(memory);
	close_all();
}

/* The sanitizer sees any use of the memory. The peer need not be awake. */
static void closed_in_mid_transfer(void)
{
	char *memory = calloc(2, LONG);
	struct fi_cq_err_entry entry;
	struct fid_mr *region;

	open_pair();
	region = node_expose(&b, memory, 2 * LONG, ALL_RIGHTS, KEY);
	sim.hold_above = EAGER_MAX;
	write_tag(1, LONG, 0, KEY);
	CHECK_EQ(fi_read(a.ep, space, LONG, NULL, 0, LONG, KEY, (void *)2), 0);
	settle();
	expect_nothing(&a);
	sim_sleep(&a, host.now_ms + 1000);
	CHECK_EQ(fi_close(&region->fid), 0);
	free(memory);
	sim_let_go();
	settle();
	for (int i = 0; i < 2; i++) {
		CHECK(node_read(&a, &entry, 0));
		CHECK_EQ(entry.err, entry.flags & FI_WRITE ? FI_EACCES : FI_ECONNRESET);
	}
	expect_write(1, 0, KEY, FI_EACCES);
	exchange(3, LONG);
	close_all();
}

/* The target has no send memory for its replies, and the region goes meanwhile. */
static void closed_with_replies_waiting(void)
{
	char *memory = memcpy(malloc(LONG), pattern(1), LONG);
	struct fi_cq_err_entry entry;
	struct fid_mr *region;

	open_pair();
	region = node_expose(&b, memory, LONG, ALL_RIGHTS, KEY);
	CHECK_EQ(fi_read(a.ep, space, LONG, NULL, 0, 0, KEY, (void *)LONG), 0);
	CHECK_EQ(fi_read(a.ep, space, 100, NULL, 0, 0, KEY, (void *)100), 0);
	sim.refuse_percent = 100;
	settle();
	CHECK_EQ(fi_close(&region->fid), 0);
	free(memory);
	sim.refuse_percent = 0;
	settle();
	for (int i = 0; i < 2; i++) {
		CHECK(node_read(&a, &entry, 0));
		CHECK_EQ(entry.err, entry.op_context == (void *)LONG ? FI_EACCES : 0);
	}
	CHECK(!memcmp(space, pattern(1), 100) && !space[100]);
	close_all();
}

static void region_in_pieces(unsigned int run_seed)
{
	size_t length = 1 + below(chance(50) ? 100 : 3 * EAGER_MAX);
	struct pieces memory;
	struct fid_mr *region;

	sim_reset(run_seed);
	add_pair((struct setup) {});
	pieces_allocate(&memory, length + 10, PIECES, 1, NULL);
	CHECK_EQ(fi_mr_regv(b.domain, memory.iov, PIECES, ALL_RIGHTS, 0, KEY, 0, &region, NULL), 0);
	expect_write(length, 11, KEY, FI_EACCES);
	expect_write(length, 0, KEY, 0);
	pieces_check(&memory, pattern(1), length);
	CHECK_EQ(fi_read(a.ep, space, length - 1, NULL, 0, 1, KEY, (void *)2), 0);
	settle();
	expect_completion(&a, 2, 0);
	CHECK(!memcmp(space, pattern(1) + 1, length - 1));
	CHECK_EQ(fi_close(&region->fid), 0);
	pieces_free(&memory);
	close_all();
}

static void regions_in_pieces(void)
{
	run_seeds(region_in_pieces, 20);
}

static void application_keys(void)
{
	struct fid_mr *region, *local, *twin;

	open_pair();
	region = node_expose(&b, space, 10, FI_REMOTE_WRITE, KEY);
	CHECK_EQ(fi_mr_key(region), KEY);
	CHECK_EQ(fi_mr_reg(b.domain, space, 10, ALL_RIGHTS, 0, KEY, 0, &twin, NULL), -FI_ENOKEY);
	CHECK_EQ(fi_close(&b.domain->fid), -FI_EBUSY);

	/* One for local use exposes nothing, and takes no key. */
	local = node_expose(&b, space, 100, FI_SEND | FI_RECV | FI_READ | FI_WRITE, KEY + 1);
	expect_write(1, 0, KEY + 1, FI_EACCES);
	CHECK_EQ(fi_close(&local->fid), 0);
	local = node_expose(&b, space, 100, FI_SEND, KEY);
	CHECK_EQ(fi_close(&local->fid), 0);
	expect_write(10, 0, KEY, 0);

	/* The same key in another domain is another region. */
	twin = node_expose(&a, space + 100, 100, ALL_RIGHTS, KEY);
	expect_write(11, 0, KEY, FI_EACCES);
	CHECK_EQ(fi_close(&twin->fid), 0);
	CHECK_EQ(fi_close(&region->fid), 0);
	close_all();
}

static void provider_keys(void)
{
	struct fid_mr *first, *second;

	add_pair((struct setup) { .mr_mode = FI_MR_PROV_KEY });
	first = node_expose(&b, space, 10, ALL_RIGHTS, KEY);
	second = node_expose(&b, space + 10, 10, ALL_RIGHTS, KEY);
	expect_write(10, 0, KEY, FI_EACCES);
	expect_write(10, 0, fi_mr_key(first) + 1, FI_EACCES);
	expect_write(10, 0, fi_mr_key(second), 0);
	CHECK(!space[0] && !memcmp(space + 10, pattern(1), 10));
	CHECK_EQ(fi_close(&first->fid), 0);
	CHECK_EQ(fi_close(&second->fid), 0);
	close_all();
}

static void endpoint_without_rights(void)
{
	static struct node target;
	struct fid_mr *region;

	open_pair();
	add_node(&target, (struct setup) { .caps = FI_RMA | FI_REMOTE_READ });
	CHECK_EQ(node_meet(&a, &target), 1);
	region = node_expose(&target, space, 10, ALL_RIGHTS, KEY);
	CHECK_EQ(fi_write(a.ep, "x", 1, NULL, 1, 0, KEY, (void *)1), 0);
	settle();
	expect_completion(&a, 1, FI_EACCES);
	CHECK_EQ(fi_read(a.ep, space + 10, 1, NULL, 1, 0, KEY, (void *)2), 0);
	settle();
	expect_completion(&a, 2, 0);
	CHECK(!space[0]);
	CHECK_EQ(fi_close(&region->fid), 0);
	close_all();
}

/* Lengths and offsets that only a faulty peer would send. */
static uint64_t forged_offset, forged_length;

static void forge(bool request, char *head, size_t *length)
{
	struct header header;

	if (!request)
		return;
	memcpy(&header, head, sizeof(header));
	header.offset = htobe64(forged_offset);
	header.length = htobe64(forged_length);
	memcpy(head, &header, sizeof(header));
}

static void overflowing_ranges(void)
{
	static const uint64_t ranges[][2] = {
		{ 1, -1 }, { -1, 2 }, { 1ULL << 63, 1ULL << 63 }, { -(1ULL << 40), 1ULL << 40 },
		{ 0, 1ULL << 32 }, { 1ULL << 32, 1 }, { 101, 0 },
	};
	char *memory = malloc(100);
	struct fi_cq_err_entry entry;
	struct fid_mr *region;

	open_pair();
	region = node_expose(&b, memory, 100, ALL_RIGHTS, KEY);
	sim.mangle = forge;
	for (size_t i = 0; i < COUNT(ranges); i++) {
		forged_offset = ranges[i][0];
		forged_length = ranges[i][1];
		CHECK_EQ(fi_read(a.ep, space, forged_length > EAGER_MAX ? LONG : 1, NULL, 0, 0,
				 KEY, space), 0);
		settle();
		CHECK(node_read(&a, &entry, 0));
		CHECK_EQ(entry.err, forged_length > LENGTH_MAX ? EPROTO : FI_EACCES);
	}
	CHECK_EQ(fi_close(&region->fid), 0);
	free(memory);
	close_all();
}

/* It has no context, so a counter is how it is followed. */
static void bad_injection(void)
{
	add_pair((struct setup) { .counts = true });
	CHECK_EQ(fi_inject_write(a.ep, "x", 1, 0, 0, KEY), 0);
	settle();
	CHECK_EQ(fi_cntr_readerr(a.counters[WRITES]), 1);
	CHECK_EQ(fi_cntr_read(a.counters[WRITES]), 0);
	expect_completion(&a, 0, FI_EACCES);
	exchange(1, 10);
	close_all();
}

const struct test_case rma_cases[] = {
	{ "long reads and writes are copied once", long_ones_are_copied_once },
	{ "a region closes in mid-transfer", closed_in_mid_transfer },
	{ "a region closes while replies wait", closed_with_replies_waiting },
	{ "a region may be in pieces", regions_in_pieces },
	{ "the application's keys name regions", application_keys },
	{ "the provider's keys name regions", provider_keys },
	{ "an endpoint allows only what its capabilities do", endpoint_without_rights },
	{ "ranges that overflow are denied", overflowing_ranges },
	{ "a bad injected write is reported", bad_injection },
	{}
};

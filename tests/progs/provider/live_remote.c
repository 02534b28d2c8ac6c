// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* RMA and atomics on the module. */
#include "duo.h"

#define KEY	7
#define LAST	99	/* the tag that ends a target's service */

static struct fid_mr *expose(size_t length)
{
	struct fid_mr *region = node_expose(&self, space, length, ALL_RIGHTS, KEY);

	meet();
	return region;
}

static void serve(void)
{
	CHECK_EQ(fi_trecv(self.ep, NULL, 0, NULL, 0, LAST, 0, space), 0);
	await_completions(1);
}

static void dismiss(void)
{
	send_tag(LAST, 0);
	await_completions(1);
}

static void write_and_read(size_t length, uint64_t offset)
{
	const struct iovec halves[] = {
		{ space, length / 2 }, { space + length / 2, length - length / 2 },
	};

	CHECK_EQ(fi_write(self.ep, pattern(offset), length, NULL, 0, offset, KEY, space), 0);
	await_completions(1);
	CHECK_EQ(fi_readv(self.ep, halves, NULL, 2, 0, offset, KEY, space), 0);
	await_completions(1);
	CHECK(!memcmp(space, pattern(offset), length));
}

static void rma(void)
{
	static const size_t lengths[] = { 1, 65536, 65537, 1000000, 6000000 };
	const size_t size = 6000000 + COUNT(lengths);

	if (split()) {
		struct fid_mr *region = expose(size);

		serve();
		CHECK(!memcmp(space + 4, pattern(4), lengths[4]));
		CHECK(!space[size - 1] && !space[size]);
		CHECK_EQ(fi_close(&region->fid), 0);
	} else {
		meet();
		for (size_t i = 0; i < COUNT(lengths); i++)
			write_and_read(lengths[i], i);
		CHECK_EQ(fi_write(self.ep, pattern(9), LONG, NULL, 0, 0, KEY + 1, space), 0);
		CHECK_EQ(fi_write(self.ep, pattern(9), size + 1, NULL, 0, 0, KEY, space), 0);
		CHECK_EQ(fi_read(self.ep, space, LONG, NULL, 0, size - 1, KEY, space), 0);
		for (int i = 0; i < 3; i++)
			CHECK_EQ(next_completion().err, FI_EACCES);
		dismiss();
	}
	join();
}

/* The peer's fetches are in order, so each sees all the sums before it. */
static void atomics(void)
{
	enum { ROUNDS = 20, WORDS = 32768 / sizeof(uint64_t) };
	static uint64_t addends[WORDS], olds[ROUNDS][WORDS];

	for (size_t i = 0; i < WORDS; i++)
		addends[i] = i + 1;
	if (split()) {
		struct fid_mr *region = expose(sizeof(addends));

		serve();
		memcpy(olds, space, sizeof(addends));
		for (size_t i = 0; i < WORDS; i++)
			CHECK_EQ(olds[0][i], ROUNDS * addends[i]);
		CHECK_EQ(fi_close(&region->fid), 0);
	} else {
		meet();
		for (int round = 0; round < ROUNDS; round++)
			CHECK_EQ(fi_fetch_atomic(self.ep, addends, WORDS, NULL, olds[round], NULL,
						 0, 0, KEY, FI_UINT64, FI_SUM, space), 0);
		await_completions(ROUNDS);
		for (int round = 0; round < ROUNDS; round++)
			for (size_t i = 0; i < WORDS; i++)
				CHECK_EQ(olds[round][i], round * addends[i]);
		dismiss();
	}
	join();
}

/* The region closes once the first bytes have landed, which is seldom after the last. */
static void region_closed(void)
{
	struct fi_cq_err_entry entry;

	if (split()) {
		struct fid_mr *region = expose(sizeof(space));

		CHECK_EQ(fi_trecv(self.ep, NULL, 0, NULL, 0, LAST, 0, space), 0);
		while (memcmp(space, pattern(1), 8))
			fi_cq_read(self.cq, NULL, 0);
		CHECK_EQ(fi_close(&region->fid), 0);
		memset(space, 0, sizeof(space));
		await_completions(1);
		CHECK(!space[0] && !memcmp(space, space + 1, sizeof(space) - 1));
	} else {
		meet();
		CHECK_EQ(fi_write(self.ep, pattern(1), PATTERN_MAX, NULL, 0, 0, KEY, space), 0);
		entry = next_completion();
		CHECK(!entry.err || entry.err == FI_EACCES);
		dismiss();
	}
	join();
}

/* Were lent bytes to fill both sockets' send memory, neither could answer the other. */
static void writes_cross(void)
{
	enum { EACH = 8, LENGTH = 990000 };
	struct fid_mr *region;

	split();
	CHECK(!fi_mr_reg(self.domain, space, LENGTH, FI_REMOTE_WRITE, 0, KEY, 0, &region, NULL));
	for (int i = 0; i < EACH; i++)
		CHECK_EQ(fi_write(self.ep, pattern(1), LENGTH, NULL, 0, 0, KEY, space), 0);
	meet();
	await_completions(EACH);
	send_tag(1, 1);
	await_completions(1);
	CHECK_EQ(fi_trecv(self.ep, space + LENGTH, 1, NULL, 0, 1, 0, space), 0);
	await_completions(1);
	CHECK(!memcmp(space, pattern(1), LENGTH));
	CHECK_EQ(fi_close(&region->fid), 0);
	join();
}

const struct test_case remote_cases[] = {
	{ "writes-cross", writes_cross },
	{ "rma", rma },
	{ "atomics", atomics },
	{ "region-closed", region_closed },
	{}
};

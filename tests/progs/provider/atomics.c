// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Every atomic operation on every type. rma_model.c mixes them with other operations. */
#include "arithmetic.h"
#include "pair.h"

#define KEY	5
#define GUARD	64

static char operands[2 * ATOMIC_MAX], comparands[2 * ATOMIC_MAX], results[2 * ATOMIC_MAX];

static int ask(enum family family, enum fi_datatype type, enum fi_op op, size_t *count)
{
	if (family == PLAIN)
		return fi_atomicvalid(a.ep, type, op, count);
	return family == FETCHING ? fi_fetch_atomicvalid(a.ep, type, op, count) :
				    fi_compare_atomicvalid(a.ep, type, op, count);
}

static ssize_t post(enum family family, enum fi_datatype type, enum fi_op op, size_t offset,
		    size_t count)
{
	void *context = (void *)1;

	if (family == PLAIN)
		return fi_atomic(a.ep, operands, count, NULL, 0, offset, KEY, type, op, context);
	if (family == FETCHING)
		return fi_fetch_atomic(a.ep, op == FI_ATOMIC_READ ? NULL : operands, count, NULL,
				       results, NULL, 0, offset, KEY, type, op, context);
	return fi_compare_atomic(a.ep, operands, count, NULL, comparands, NULL, results, NULL, 0,
				 offset, KEY, type, op, context);
}

/* The target need not be aligned. */
static void compute(enum family family, enum fi_datatype type, enum fi_op op, size_t count)
{
	static char expected[ATOMIC_MAX];
	size_t offset = below(GUARD), length = count * size_of(type);

	memcpy(space, pattern(0), length + 2 * GUARD);
	random_elements(type, space + offset, count);
	random_elements(type, operands, count);
	random_elements(type, comparands, count);
	memcpy(expected, space + offset, length);
	memset(results, 0xff, length);

	CHECK_EQ(post(family, type, op, offset, count), 0);
	progress(&b);
	CHECK_EQ(expect_completion(&a, 1, 0).flags,
		 FI_ATOMIC | (family == PLAIN ? FI_WRITE : FI_READ));
	CHECK(family == PLAIN || same_elements(type, results, expected, count));
	model_atomic(type, op, expected, operands, comparands, count);
	if (!same_elements(type, space + offset, expected, count))
		FAIL("operation %d on type %d is wrong", op, type);
	CHECK(!memcmp(space, pattern(0), offset));
	CHECK(!memcmp(space + offset + length, pattern(0) + offset + length, GUARD));
}

static void try(enum family family, enum fi_datatype type, enum fi_op op)
{
	static const uint64_t flags[] = { 0, FI_FETCH_ATOMIC, FI_COMPARE_ATOMIC };
	int expected = makes_sense(family, type, op) ? 0 : -FI_EOPNOTSUPP;
	struct fi_atomic_attr attr;
	size_t count;

	if (ask(family, type, op, &count) != expected ||
	    fi_query_atomic(a.domain, type, op, &attr, flags[family]) != expected)
		FAIL("family %d is wrong about operation %d on type %d", family, op, type);
	if (expected) {
		CHECK(post(family, type, op, 0, 1) < 0);
		return;
	}
	CHECK_EQ(count, 32768 / size_of(type));
	CHECK_EQ(attr.count, count);
	CHECK_EQ(attr.size, size_of(type));
	CHECK(post(family, type, op, 0, count + 1) < 0);
	compute(family, type, op, 1);
	compute(family, type, op, chance(10) ? count : 200);
}

static void every_operation(void)
{
	struct fid_mr *region;
	size_t count;

	open_pair();
	region = node_expose(&b, space, sizeof(space), ALL_RIGHTS, KEY);
	for (int family = 0; family < FAMILIES; family++) {
		for (int type = 0; type < TYPES; type++)
			for (int op = 0; op < OPS; op++)
				try(family, type, op);
		CHECK_EQ(ask(family, TYPES, FI_CSWAP, &count), -FI_EOPNOTSUPP);
		CHECK_EQ(ask(family, FI_INT8, OPS, &count), -FI_EOPNOTSUPP);
	}
	expect_nothing(&a);
	CHECK_EQ(fi_close(&region->fid), 0);
	close_all();
}

const struct test_case atomic_cases[] = {
	{ "every atomic operation on every type is right", every_operation },
	{}
};

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The arithmetic of atomic operations. The domain's lock is what makes them atomic. */
#include <string.h>
#include <rdma/fi_atomic.h>

#include "atomic.h"
#include "wire.h"

#define OP(op)		(1U << (op))
#define COMPARE_OPS	(OP(FI_CSWAP) | OP(FI_CSWAP_NE) | OP(FI_CSWAP_LE) | OP(FI_CSWAP_LT) | \
			 OP(FI_CSWAP_GE) | OP(FI_CSWAP_GT) | OP(FI_MSWAP))
#define COMPLEX_OPS	(OP(FI_SUM) | OP(FI_PROD) | OP(FI_LOR) | OP(FI_LAND) | OP(FI_LXOR) | \
			 OP(FI_ATOMIC_READ) | OP(FI_ATOMIC_WRITE) | OP(FI_CSWAP) | OP(FI_CSWAP_NE))
#define REAL_OPS	(COMPLEX_OPS | OP(FI_MIN) | OP(FI_MAX) | (COMPARE_OPS & ~OP(FI_MSWAP)))
#define BITWISE_OPS	(OP(FI_BOR) | OP(FI_BAND) | OP(FI_BXOR) | OP(FI_MSWAP))
#define INTEGER_OPS	(REAL_OPS | BITWISE_OPS)

enum order { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

/* These store the operand if the value to compare stands in such an order to the target. */
static const uint8_t stores_if[FI_MSWAP + 1] = {
	[FI_MIN] = LESS,
	[FI_MAX] = GREATER,
	[FI_ATOMIC_WRITE] = LESS | EQUAL | GREATER | UNORDERED,
	[FI_CSWAP] = EQUAL,
	[FI_CSWAP_NE] = LESS | GREATER | UNORDERED,
	[FI_CSWAP_LE] = LESS | EQUAL,
	[FI_CSWAP_LT] = LESS,
	[FI_CSWAP_GE] = GREATER | EQUAL,
	[FI_CSWAP_GT] = GREATER,
};

/* Nothing need be aligned. Sums and products are done in @wide, so that integers wrap. */
#define DEFINE_APPLY(name, element, wide)						\
static void name(uint32_t op, char *target, const char *operand, const char *compare)	\
{											\
	enum order order;								\
	element a, b, c;								\
	wide wide_a;									\
											\
	memcpy(&a, target, sizeof(a));							\
	memcpy(&b, operand, sizeof(b));							\
	memcpy(&c, compare, sizeof(c));							\
	wide_a = a;									\
	order = c == a ? EQUAL : __real__ c < __real__ a ? LESS :			\
		__real__ c > __real__ a ? GREATER : UNORDERED;				\
	if (op == FI_SUM)								\
		b = wide_a + b;								\
	else if (op == FI_PROD)								\
		b = wide_a * b;								\
	else if (!stores_if[op])							\
		b = op == FI_LOR ? a || b : op == FI_LAND ? a && b : !a != !b;		\
	if (!stores_if[op] || (stores_if[op] & order))					\
		memcpy(target, &b, sizeof(b));						\
}

DEFINE_APPLY(apply_s8, int8_t, uint64_t)
DEFINE_APPLY(apply_u8, uint8_t, uint64_t)
DEFINE_APPLY(apply_s16, int16_t, uint64_t)
DEFINE_APPLY(apply_u16, uint16_t, uint64_t)
DEFINE_APPLY(apply_s32, int32_t, uint64_t)
DEFINE_APPLY(apply_u32, uint32_t, uint64_t)
DEFINE_APPLY(apply_s64, int64_t, uint64_t)
DEFINE_APPLY(apply_u64, uint64_t, uint64_t)
DEFINE_APPLY(apply_float, float, float)
DEFINE_APPLY(apply_double, double, double)
DEFINE_APPLY(apply_long_double, long double, long double)
DEFINE_APPLY(apply_float_complex, _Complex float, _Complex float)
DEFINE_APPLY(apply_double_complex, _Complex double, _Complex double)
DEFINE_APPLY(apply_long_complex, _Complex long double, _Complex long double)

static const struct {
	size_t size;
	uint32_t ops;
	void (*apply)(uint32_t op, char *target, const char *operand, const char *compare);
} types[] = {
	[FI_INT8] = { 1, INTEGER_OPS, apply_s8 },
	[FI_UINT8] = { 1, INTEGER_OPS, apply_u8 },
	[FI_INT16] = { 2, INTEGER_OPS, apply_s16 },
	[FI_UINT16] = { 2, INTEGER_OPS, apply_u16 },
	[FI_INT32] = { 4, INTEGER_OPS, apply_s32 },
	[FI_UINT32] = { 4, INTEGER_OPS, apply_u32 },
	[FI_INT64] = { 8, INTEGER_OPS, apply_s64 },
	[FI_UINT64] = { 8, INTEGER_OPS, apply_u64 },
	[FI_FLOAT] = { sizeof(float), REAL_OPS, apply_float },
	[FI_DOUBLE] = { sizeof(double), REAL_OPS, apply_double },
	[FI_LONG_DOUBLE] = { sizeof(long double), REAL_OPS, apply_long_double },
	[FI_FLOAT_COMPLEX] = { 2 * sizeof(float), COMPLEX_OPS, apply_float_complex },
	[FI_DOUBLE_COMPLEX] = { 2 * sizeof(double), COMPLEX_OPS, apply_double_complex },
	[FI_LONG_DOUBLE_COMPLEX] = { 2 * sizeof(long double), COMPLEX_OPS, apply_long_complex },
};

/* Returns the header's flags for a plain call, FI_FETCH_ATOMIC or FI_COMPARE_ATOMIC. */
uint8_t atomic_flags(uint32_t op, uint64_t call_flags)
{
	return (call_flags & FI_FETCH_ATOMIC ? WIRE_FETCH : 0) |
	       (call_flags & FI_COMPARE_ATOMIC ? WIRE_FETCH | WIRE_COMPARE : 0) |
	       (op == FI_ATOMIC_READ ? WIRE_NO_OPERAND : 0);
}

/* Returns the size of an element, or 0 if the three do not make sense together. */
size_t atomic_size(uint32_t datatype, uint32_t op, uint8_t wire_flags)
{
	bool reads = op == FI_ATOMIC_READ;

	if (datatype >= sizeof(types) / sizeof(*types) || op > FI_MSWAP ||
	    !(types[datatype].ops & OP(op)) ||
	    !(COMPARE_OPS & OP(op)) != !(wire_flags & WIRE_COMPARE) ||
	    !reads != !(wire_flags & WIRE_NO_OPERAND) || (reads && !(wire_flags & WIRE_FETCH)))
		return 0;
	return types[datatype].size;
}

/* The bytes are stored together, since the target's own threads may be watching them. */
static void apply_bitwise(uint32_t op, char *target, const char *operand, const char *mask,
			  size_t size)
{
	uint64_t a = 0, b = 0, c = 0;

	memcpy(&a, target, size);
	memcpy(&b, operand, size);
	memcpy(&c, mask, size);
	a = op == FI_BOR ? a | b : op == FI_BAND ? a & b : op == FI_BXOR ? a ^ b :
	    (b & c) | (a & ~c);
	memcpy(target, &a, size);
}

/* Changes @length bytes of whole elements. If @op compares nothing, @compare is @operand. */
void atomic_apply(uint32_t datatype, uint32_t op, char *target, const char *operand,
		  const char *compare, size_t length)
{
	size_t size = types[datatype].size;

	for (size_t at = 0; at < length; at += size) {
		if (OP(op) & BITWISE_OPS)
			apply_bitwise(op, target + at, operand + at, compare + at, size);
		else
			types[datatype].apply(op, target + at, operand + at, compare + at);
	}
}

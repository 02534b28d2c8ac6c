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
#define INTEGER_OPS	(REAL_OPS | OP(FI_BOR) | OP(FI_BAND) | OP(FI_BXOR) | OP(FI_MSWAP))

/*
 * The new value, from the old one @a, the operand @b and the value to compare @c. Sums
 * and products are done in type @wide, so that those of integers wrap.
 */
#define COMPLEX_RULE(op, a, b, c, wide)						\
	((op) == FI_SUM		? (wide)(a) + (wide)(b) :			\
	 (op) == FI_PROD	? (wide)(a) * (wide)(b) :			\
	 (op) == FI_LOR		? (wide)((a) || (b)) :				\
	 (op) == FI_LAND	? (wide)((a) && (b)) :				\
	 (op) == FI_LXOR	? (wide)(!(a) != !(b)) :			\
	 (op) == FI_CSWAP	? (wide)((c) == (a) ? (b) : (a)) :		\
	 (op) == FI_CSWAP_NE	? (wide)((c) != (a) ? (b) : (a)) : (wide)(b))

#define REAL_RULE(op, a, b, c, wide)						\
	((op) == FI_MIN		? (wide)((b) < (a) ? (b) : (a)) :		\
	 (op) == FI_MAX		? (wide)((b) > (a) ? (b) : (a)) :		\
	 (op) == FI_CSWAP_LE	? (wide)((c) <= (a) ? (b) : (a)) :		\
	 (op) == FI_CSWAP_LT	? (wide)((c) < (a) ? (b) : (a)) :		\
	 (op) == FI_CSWAP_GE	? (wide)((c) >= (a) ? (b) : (a)) :		\
	 (op) == FI_CSWAP_GT	? (wide)((c) > (a) ? (b) : (a)) :		\
	 COMPLEX_RULE(op, a, b, c, wide))

#define INTEGER_RULE(op, a, b, c, wide)						\
	((op) == FI_BOR		? (wide)((a) | (b)) :				\
	 (op) == FI_BAND	? (wide)((a) & (b)) :				\
	 (op) == FI_BXOR	? (wide)((a) ^ (b)) :				\
	 (op) == FI_MSWAP	? (wide)(((b) & (c)) | ((a) & ~(c))) :		\
	 REAL_RULE(op, a, b, c, wide))

/*
 * Nothing need be aligned. An element that stays the same is not stored, since the
 * target's own threads may be writing to it, as to a lock that they hold.
 */
#define DEFINE_APPLY(name, type, wide, RULE)					\
static void name(uint32_t op, char *target, const char *operand, const char *compare) \
{										\
	type a, b, c, result;							\
										\
	memcpy(&a, target, sizeof(a));						\
	memcpy(&b, operand, sizeof(b));						\
	memcpy(&c, compare, sizeof(c));						\
	memcpy(&result, &a, sizeof(a));						\
	result = RULE(op, a, b, c, wide);					\
	if (memcmp(&result, &a, sizeof(a)))					\
		memcpy(target, &result, sizeof(result));			\
}

DEFINE_APPLY(apply_s8, int8_t, uint64_t, INTEGER_RULE)
DEFINE_APPLY(apply_u8, uint8_t, uint64_t, INTEGER_RULE)
DEFINE_APPLY(apply_s16, int16_t, uint64_t, INTEGER_RULE)
DEFINE_APPLY(apply_u16, uint16_t, uint64_t, INTEGER_RULE)
DEFINE_APPLY(apply_s32, int32_t, uint64_t, INTEGER_RULE)
DEFINE_APPLY(apply_u32, uint32_t, uint64_t, INTEGER_RULE)
DEFINE_APPLY(apply_s64, int64_t, uint64_t, INTEGER_RULE)
DEFINE_APPLY(apply_u64, uint64_t, uint64_t, INTEGER_RULE)
DEFINE_APPLY(apply_float, float, float, REAL_RULE)
DEFINE_APPLY(apply_double, double, double, REAL_RULE)
DEFINE_APPLY(apply_long_double, long double, long double, REAL_RULE)
DEFINE_APPLY(apply_float_complex, _Complex float, _Complex float, COMPLEX_RULE)
DEFINE_APPLY(apply_double_complex, _Complex double, _Complex double, COMPLEX_RULE)
DEFINE_APPLY(apply_long_complex, _Complex long double, _Complex long double, COMPLEX_RULE)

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

/* Changes @length bytes of whole elements. An @op that does not compare ignores those values. */
void atomic_apply(uint32_t datatype, uint32_t op, char *target, const char *operand,
		  const char *compare, size_t length)
{
	for (size_t at = 0; at < length; at += types[datatype].size)
		types[datatype].apply(op, target + at, operand + at, compare + at);
}

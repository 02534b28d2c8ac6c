// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The loops have no branches, so that the compiler turns them into vector instructions. */
#include <fenv.h>
#include <math.h>
#include <string.h>

#include "arithmetic.h"

#ifdef __x86_64__
#define VECTORISED	__attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

#define DIVIDE		(HOMA_XOR + 1)

#define SIGN		0x80000000
#define INFINITE	0x7f800000
#define HALF_SIGN	0x8000
#define HALF_INFINITE	0x7c00
#define HALF_NAN	0x7e00
#define HALF_NORMAL	0x0400		/* the least that is */
#define HALF_SHIFT	13		/* a float has so many more digits, */
#define HALF_REBIAS	(112 << 23)	/* and its exponent is this much more */
#define BFLOAT_NAN	0x7fc0

static inline float float_of(uint32_t bits)
{
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

static inline uint32_t bits_of(float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

/* Drops @shift bits, rounding to the nearest, and a tie to even. */
static inline uint32_t round_off(uint32_t bits, int shift)
{
	return (bits + (1 << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

static inline float load_half(uint32_t half)
{
	int32_t size = half & ~HALF_SIGN;
	uint32_t normal = (size << HALF_SHIFT) + HALF_REBIAS;
	uint32_t tiny = bits_of((float)size / (1 << 24));

	normal |= size >= HALF_INFINITE ? INFINITE : 0;
	return float_of((size < HALF_NORMAL ? tiny : normal) | (half & HALF_SIGN) << 16);
}

/* Adding 0.5 leaves a float with the precision of a subnormal half. */
static inline uint16_t store_half(float value)
{
	uint32_t size = bits_of(value) & ~SIGN;
	uint32_t normal = round_off(size - HALF_REBIAS, HALF_SHIFT);
	uint32_t tiny = bits_of(float_of(size) + 0.5f) - bits_of(0.5f);
	uint32_t half = normal < HALF_INFINITE ? normal : HALF_INFINITE;

	half = size < HALF_REBIAS + (HALF_NORMAL << HALF_SHIFT) ? tiny : half;
	return size > INFINITE ? HALF_NAN : half | (bits_of(value) >> 16 & HALF_SIGN);
}

static inline float load_bfloat(uint32_t bfloat)
{
	return float_of(bfloat << 16);
}

static inline uint16_t store_bfloat(float value)
{
	return isnan(value) ? BFLOAT_NAN : round_off(bits_of(value), 16);
}

/* CPUs differ in which NaN they give. */
static inline float store_float(float value)
{
	return isnan(value) ? NAN : value;
}

static inline double store_double(double value)
{
	return isnan(value) ? NAN : value;
}

#define AS_IS(value)	(value)

#define EACH(value, load, result) do {						\
	_Pragma("omp simd")							\
	for (size_t i = 0; i < count; i++) {					\
		value a = load(left[i]), b __attribute__((unused)) = load(right[i]);	\
										\
		to[i] = result;							\
	}									\
} while (0)

/* Sums and products wrap, so they are done in an unsigned type that is not promoted. */
#define INTEGER_LOOPS(name, type, wrapping)					\
static VECTORISED void name(int op, void *dest, const void *first, const void *second,	\
			    size_t count, int divisor)				\
{										\
	const type *left = first, *right = second;				\
	type *to = dest;							\
										\
	if (op == HOMA_SUM)							\
		EACH(wrapping, AS_IS, a + b);					\
	else if (op == HOMA_PRODUCT)						\
		EACH(wrapping, AS_IS, a * b);					\
	else if (op == HOMA_MIN)						\
		EACH(type, AS_IS, a < b ? a : b);					\
	else if (op == HOMA_MAX)						\
		EACH(type, AS_IS, a > b ? a : b);					\
	else if (op == HOMA_AND)						\
		EACH(type, AS_IS, a & b);						\
	else if (op == HOMA_OR)							\
		EACH(type, AS_IS, a | b);						\
	else if (op == HOMA_XOR)						\
		EACH(type, AS_IS, a ^ b);						\
	else									\
		EACH(type, AS_IS, a / divisor);					\
}

#define REAL_LOOPS(name, type, real, load, store)				\
static VECTORISED void name(int op, void *dest, const void *first, const void *second,	\
			    size_t count, int divisor)				\
{										\
	const type *left = first, *right = second;				\
	type *to = dest;							\
										\
	if (op == HOMA_SUM)							\
		EACH(real, load, store(a + b));					\
	else if (op == HOMA_PRODUCT)						\
		EACH(real, load, store(a * b));					\
	else if (op == HOMA_MIN)						\
		EACH(real, load, store((a < b) | !!isnan(a) ? a : b));		\
	else if (op == HOMA_MAX)						\
		EACH(real, load, store((a > b) | !!isnan(a) ? a : b));		\
	else									\
		EACH(real, load, store(a / divisor));				\
}

INTEGER_LOOPS(int8_loops, int8_t, uint32_t)
INTEGER_LOOPS(uint8_loops, uint8_t, uint32_t)
INTEGER_LOOPS(int16_loops, int16_t, uint32_t)
INTEGER_LOOPS(uint16_loops, uint16_t, uint32_t)
INTEGER_LOOPS(int32_loops, int32_t, uint32_t)
INTEGER_LOOPS(uint32_loops, uint32_t, uint32_t)
INTEGER_LOOPS(int64_loops, int64_t, uint64_t)
INTEGER_LOOPS(uint64_loops, uint64_t, uint64_t)
REAL_LOOPS(half_loops, uint16_t, float, load_half, store_half)
REAL_LOOPS(bfloat_loops, uint16_t, float, load_bfloat, store_bfloat)
REAL_LOOPS(float_loops, float, float, AS_IS, store_float)
REAL_LOOPS(double_loops, double, double, AS_IS, store_double)

static const struct {
	size_t size;
	void (*loops)(int op, void *to, const void *left, const void *right, size_t count,
		      int divisor);
} types[] = {
	[HOMA_INT8] = { 1, int8_loops },	[HOMA_UINT8] = { 1, uint8_loops },
	[HOMA_INT16] = { 2, int16_loops },	[HOMA_UINT16] = { 2, uint16_loops },
	[HOMA_INT32] = { 4, int32_loops },	[HOMA_UINT32] = { 4, uint32_loops },
	[HOMA_INT64] = { 8, int64_loops },	[HOMA_UINT64] = { 8, uint64_loops },
	[HOMA_FLOAT16] = { 2, half_loops },	[HOMA_BFLOAT16] = { 2, bfloat_loops },
	[HOMA_FLOAT32] = { 4, float_loops },	[HOMA_FLOAT64] = { 8, double_loops },
};

bool arithmetic_is_valid(enum homa_type type, enum homa_op op)
{
	return (unsigned int)type <= HOMA_FLOAT64 &&
	       (unsigned int)op <= (type < HOMA_FLOAT16 ? HOMA_XOR : HOMA_AVERAGE);
}

size_t arithmetic_size(enum homa_type type)
{
	return types[type].size;
}

/* The thread may be the program's, with its own rounding, or with subnormals flushed to zero. */
static void apply(enum homa_type type, int op, void *to, const void *left, const void *right,
		  size_t bytes, int divisor)
{
	fenv_t theirs;

	fegetenv(&theirs);
	fesetenv(FE_DFL_ENV);
	types[type].loops(op, to, left, right, bytes / types[type].size, divisor);
	fesetenv(&theirs);
}

void arithmetic_combine(enum homa_type type, enum homa_op op, void *to, const void *left,
			const void *right, size_t bytes)
{
	apply(type, op == HOMA_AVERAGE ? HOMA_SUM : op, to, left, right, bytes, 1);
}

void arithmetic_divide(enum homa_type type, void *data, size_t bytes, int divisor)
{
	apply(type, DIVIDE, data, data, data, bytes, divisor);
}

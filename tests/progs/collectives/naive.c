// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <endian.h>
#include <math.h>
#include <string.h>

#include "naive.h"

/* The bits of a real type, after its sign. */
static const struct format {
	int size, exponent, fraction;
} formats[] = {
	[HOMA_INT8] = { 1 }, [HOMA_UINT8] = { 1 }, [HOMA_INT16] = { 2 }, [HOMA_UINT16] = { 2 },
	[HOMA_INT32] = { 4 }, [HOMA_UINT32] = { 4 }, [HOMA_INT64] = { 8 }, [HOMA_UINT64] = { 8 },
	[HOMA_FLOAT16] = { 2, 5, 10 }, [HOMA_BFLOAT16] = { 2, 8, 7 },
	[HOMA_FLOAT32] = { 4, 8, 23 }, [HOMA_FLOAT64] = { 8, 11, 52 },
};

size_t naive_size(enum homa_type type)
{
	return formats[type].size;
}

bool naive_is_real(enum homa_type type)
{
	return formats[type].exponent;
}

double naive_epsilon(enum homa_type type)
{
	return ldexp(1, -formats[type].fraction - 1);
}

static uint64_t load_bits(enum homa_type type, const void *from)
{
	uint64_t bits = 0;

	memcpy(&bits, from, naive_size(type));
	return le64toh(bits);
}

static void store_bits(enum homa_type type, void *to, uint64_t bits)
{
	bits = htole64(bits);
	memcpy(to, &bits, naive_size(type));
}

double naive_load(enum homa_type type, const void *from)
{
	const struct format *format = &formats[type];
	uint64_t bits = load_bits(type, from), one = 1ULL << format->fraction;
	int top = (1 << format->exponent) - 1, exponent = bits >> format->fraction & top;
	double size;

	if (exponent == top)
		size = bits % one ? NAN : INFINITY;
	else
		size = ldexp(bits % one + (exponent ? one : 0),
			     (exponent ?: 1) - top / 2 - format->fraction);
	return bits >> (8 * format->size - 1) ? -size : size;
}

void naive_store(enum homa_type type, void *to, double value)
{
	const struct format *format = &formats[type];
	uint64_t one = 1ULL << format->fraction, top = (1 << format->exponent) - 1;
	uint64_t bits = top * one, sign = signbit(value) ? 1ULL << (8 * format->size - 1) : 0;
	int bias = top / 2;

	if (isnan(value)) {
		store_bits(type, to, bits + one / 2);
		return;
	}
	if (isfinite(value)) {
		int exponent = fmax(logb(value), 1 - bias);
		uint64_t digits = nearbyint(ldexp(fabs(value), format->fraction - exponent));

		if (exponent <= bias)
			bits = (exponent + bias - 1) * one + digits;
	}
	store_bits(type, to, sign | bits);
}

static __int128 load_integer(enum homa_type type, const void *from)
{
	bool is_signed = type == HOMA_INT8 || type == HOMA_INT16 || type == HOMA_INT32 ||
			 type == HOMA_INT64;
	__int128 value = load_bits(type, from), range = (__int128)1 << 8 * naive_size(type);

	return is_signed && value >= range / 2 ? value - range : value;
}

static uint64_t combine_integers(enum homa_op op, __int128 a, __int128 b)
{
	switch (op) {
	case HOMA_PRODUCT:
		return (uint64_t)a * (uint64_t)b;
	case HOMA_MIN:
		return a < b ? a : b;
	case HOMA_MAX:
		return a > b ? a : b;
	case HOMA_AND:
		return a & b;
	case HOMA_OR:
		return a | b;
	case HOMA_XOR:
		return a ^ b;
	default:
		return a + b;
	}
}

static double combine_reals(enum homa_op op, double a, double b)
{
	if (isnan(a) || isnan(b))
		return NAN;
	switch (op) {
	case HOMA_PRODUCT:
		return a * b;
	case HOMA_MIN:
		return a < b ? a : b;
	case HOMA_MAX:
		return a > b ? a : b;
	default:
		return a + b;
	}
}

void naive_combine(enum homa_type type, enum homa_op op, void *total, const void *term)
{
	if (naive_is_real(type))
		naive_store(type, total,
			    combine_reals(op, naive_load(type, total), naive_load(type, term)));
	else
		store_bits(type, total, combine_integers(op, load_integer(type, total),
							 load_integer(type, term)));
}

void naive_divide(enum homa_type type, void *total, int divisor)
{
	if (naive_is_real(type))
		naive_store(type, total, naive_load(type, total) / divisor);
	else
		store_bits(type, total, load_integer(type, total) / divisor);
}

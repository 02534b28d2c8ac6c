// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <assert.h>
#include <complex.h>
#include <endian.h>
#include <float.h>

#include "arithmetic.h"
#include "host.h"

/* A complex number is a pair of real ones. */
union floating {
	long double l[2];
	double d[2];
	float f[2];
};

static_assert(LDBL_MANT_DIG >= 64, "a long double holds any integer exactly");

/* Only an integer has @bits. */
struct number {
	long double complex value;
	uint64_t bits;
};

size_t size_of(enum fi_datatype type)
{
	static const size_t sizes[TYPES] = {
		[FI_INT8] = 1, [FI_UINT8] = 1, [FI_INT16] = 2, [FI_UINT16] = 2,
		[FI_INT32] = 4, [FI_UINT32] = 4, [FI_INT64] = 8, [FI_UINT64] = 8,
		[FI_FLOAT] = sizeof(float),
		[FI_DOUBLE] = sizeof(double),
		[FI_LONG_DOUBLE] = sizeof(long double),
		[FI_FLOAT_COMPLEX] = sizeof(float complex),
		[FI_DOUBLE_COMPLEX] = sizeof(double complex),
		[FI_LONG_DOUBLE_COMPLEX] = sizeof(long double complex),
	};

	return sizes[type];
}

static bool is_integer(enum fi_datatype type)
{
	return type <= FI_UINT64;
}

static bool is_signed(enum fi_datatype type)
{
	return type == FI_INT8 || type == FI_INT16 || type == FI_INT32 || type == FI_INT64;
}

static bool is_complex(enum fi_datatype type)
{
	return type == FI_FLOAT_COMPLEX || type == FI_DOUBLE_COMPLEX ||
	       type == FI_LONG_DOUBLE_COMPLEX;
}

bool makes_sense(enum family family, enum fi_datatype type, enum fi_op op)
{
	if (family == COMPARING ? op < FI_CSWAP : op >= FI_CSWAP)
		return false;
	if (family == PLAIN && op == FI_ATOMIC_READ)
		return false;
	if (op == FI_BOR || op == FI_BAND || op == FI_BXOR || op == FI_MSWAP)
		return is_integer(type);
	if (op == FI_MIN || op == FI_MAX || op >= FI_CSWAP_LE)
		return !is_complex(type);
	return true;
}

static struct number load(enum fi_datatype type, const char *element)
{
	size_t size = size_of(type);
	struct number n = {};
	union floating u = { .l = {} };

	if (is_integer(type)) {
		memcpy(&n.bits, element, size);
		n.bits = le64toh(n.bits);
		n.value = n.bits;
		if (is_signed(type) && n.bits >> (8 * size - 1))
			n.value -= 2.0L * (1ULL << (8 * size - 1));
		return n;
	}
	memcpy(&u, element, size);
	if (type == FI_FLOAT || type == FI_FLOAT_COMPLEX)
		n.value = CMPLXL(u.f[0], u.f[1]);
	else if (type == FI_DOUBLE || type == FI_DOUBLE_COMPLEX)
		n.value = CMPLXL(u.d[0], u.d[1]);
	else
		n.value = CMPLXL(u.l[0], u.l[1]);
	return n;
}

static void store(enum fi_datatype type, char *element, struct number n)
{
	uint64_t bits = htole64(n.bits);
	union floating u = { .l = { creall(n.value), cimagl(n.value) } };

	if (type == FI_FLOAT || type == FI_FLOAT_COMPLEX)
		u = (union floating) { .f = { u.l[0], u.l[1] } };
	else if (type == FI_DOUBLE || type == FI_DOUBLE_COMPLEX)
		u = (union floating) { .d = { u.l[0], u.l[1] } };
	memcpy(element, is_integer(type) ? (void *)&bits : &u, size_of(type));
}

void random_elements(enum fi_datatype type, void *elements, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		int range = chance(60) ? 3 : 200;
		int real = below(range) - range / 2, imaginary = below(range) - range / 2;
		struct number n = { .bits = real, .value = real / 4.0 + imaginary / 2.0 * I };

		if (range > 3)
			host_getrandom(&n.bits, sizeof(n.bits), 0);
		store(type, (char *)elements + i * size_of(type), n);
	}
}

bool same_elements(enum fi_datatype type, const void *left, const void *right, size_t count)
{
	for (size_t at = 0; at < count * size_of(type); at += size_of(type)) {
		struct number l = load(type, (const char *)left + at);
		struct number r = load(type, (const char *)right + at);

		if (l.bits != r.bits || l.value != r.value)
			return false;
	}
	return true;
}

static struct number truth(bool holds)
{
	return (struct number) { .bits = holds, .value = holds };
}

static struct number combine(enum fi_op op, struct number old, struct number new,
			     struct number compare)
{
	long double target = creall(old.value), comparand = creall(compare.value);

	switch (op) {
	case FI_MIN:
		return creall(new.value) < target ? new : old;
	case FI_MAX:
		return creall(new.value) > target ? new : old;
	case FI_SUM:
		return (struct number) { old.value + new.value, old.bits + new.bits };
	case FI_PROD:
		return (struct number) { old.value * new.value, old.bits * new.bits };
	case FI_LOR:
		return truth(old.value != 0 || new.value != 0);
	case FI_LAND:
		return truth(old.value != 0 && new.value != 0);
	case FI_LXOR:
		return truth((old.value != 0) != (new.value != 0));
	case FI_BOR:
		return (struct number) { .bits = old.bits | new.bits };
	case FI_BAND:
		return (struct number) { .bits = old.bits & new.bits };
	case FI_BXOR:
		return (struct number) { .bits = old.bits ^ new.bits };
	case FI_ATOMIC_WRITE:
		return new;
	case FI_CSWAP:
		return compare.value == old.value ? new : old;
	case FI_CSWAP_NE:
		return compare.value != old.value ? new : old;
	case FI_CSWAP_LE:
		return comparand <= target ? new : old;
	case FI_CSWAP_LT:
		return comparand < target ? new : old;
	case FI_CSWAP_GE:
		return comparand >= target ? new : old;
	case FI_CSWAP_GT:
		return comparand > target ? new : old;
	case FI_MSWAP:
		return (struct number) {
			.bits = (new.bits & compare.bits) | (old.bits & ~compare.bits),
		};
	default:
		return old;
	}
}

void model_atomic(enum fi_datatype type, enum fi_op op, void *target, const void *operands,
		  const void *comparands, size_t count)
{
	for (size_t at = 0; at < count * size_of(type); at += size_of(type)) {
		char *element = (char *)target + at;

		store(type, element, combine(op, load(type, element),
					     load(type, (const char *)operands + at),
					     load(type, (const char *)comparands + at)));
	}
}

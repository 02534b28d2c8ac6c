/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The operations of fi_atomic(3), done naively on the widest type of each kind. */
#ifndef ARITHMETIC_H
#define ARITHMETIC_H

#include "node.h"

#define TYPES		(FI_LONG_DOUBLE_COMPLEX + 1)
#define OPS		(FI_MSWAP + 1)

enum family { PLAIN, FETCHING, COMPARING, FAMILIES };

size_t size_of(enum fi_datatype type);
bool makes_sense(enum family family, enum fi_datatype type, enum fi_op op);

/* Often 0, or equal to another. Arithmetic on a few of them is exact in any floating type. */
void random_elements(enum fi_datatype type, void *elements, size_t count);

/* A long double has bytes that mean nothing. */
bool same_elements(enum fi_datatype type, const void *left, const void *right, size_t count);

void model_atomic(enum fi_datatype type, enum fi_op op, void *target, const void *operands,
		  const void *comparands, size_t count);

#endif /* ARITHMETIC_H */

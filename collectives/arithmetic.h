/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reductions. Equal inputs give equal bits on every CPU and in every thread. */
#ifndef COLLECTIVES_ARITHMETIC_H
#define COLLECTIVES_ARITHMETIC_H

#include <stdbool.h>

#include "homa_collectives.h"

bool arithmetic_is_valid(enum homa_type type, enum homa_op op);
size_t arithmetic_size(enum homa_type type);

/* @to may be @left or @right. An average is a sum until it is divided. */
void arithmetic_combine(enum homa_type type, enum homa_op op, void *to, const void *left,
			const void *right, size_t bytes);
void arithmetic_divide(enum homa_type type, void *data, size_t bytes, int divisor);

#endif /* COLLECTIVES_ARITHMETIC_H */

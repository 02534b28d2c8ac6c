/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Arithmetic done the slow and obvious way, sharing nothing with the library's. */
#ifndef TEST_COLLECTIVES_NAIVE_H
#define TEST_COLLECTIVES_NAIVE_H

#include <stdbool.h>

#include "homa_collectives.h"

size_t naive_size(enum homa_type type);
bool naive_is_real(enum homa_type type);

double naive_load(enum homa_type type, const void *from);
void naive_store(enum homa_type type, void *to, double value);

/* The most that one rounding changes a value by, as a share of it. */
double naive_epsilon(enum homa_type type);

/* Each works on one element of @total. An average is a sum until it is divided. */
void naive_combine(enum homa_type type, enum homa_op op, void *total, const void *term);
void naive_divide(enum homa_type type, void *total, int divisor);

#endif /* TEST_COLLECTIVES_NAIVE_H */

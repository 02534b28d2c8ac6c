/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_ATOMIC_H
#define PROVIDER_ATOMIC_H

#include <stddef.h>
#include <stdint.h>

size_t atomic_size(uint32_t datatype, uint32_t op, uint8_t wire_flags);
uint8_t atomic_flags(uint32_t op, uint64_t call_flags);
void atomic_apply(uint32_t datatype, uint32_t op, char *target, const char *operand,
		  const char *compare, size_t length);

#endif /* PROVIDER_ATOMIC_H */

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Arithmetic on rates, which are in bytes per millisecond. Times are in ns. */
#ifndef _HOMA_POLICY_RATE_H
#define _HOMA_POLICY_RATE_H

#include <linux/limits.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/sizes.h>
#include <linux/time64.h>

/* No window or queue is larger, and sums of a few cannot overflow. */
#define HOMA_MAX_PRODUCT	SZ_4M

static inline u32 homa_rate_of(u32 bytes, u64 time)
{
	return min_t(u64, div64_u64((u64)bytes * NSEC_PER_MSEC, time ?: 1), U32_MAX);
}

static inline u32 homa_bytes_in(u32 rate, u64 time)
{
	return min_t(u64, div_u64(rate * min_t(u64, time, U32_MAX), NSEC_PER_MSEC),
		     HOMA_MAX_PRODUCT);
}

#endif /* _HOMA_POLICY_RATE_H */

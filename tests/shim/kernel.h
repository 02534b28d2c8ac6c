/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* As much of the kernel as homa/policy needs to run in one user-space thread. Compile
 * with -include of this file, and with empty files for the kernel's own headers.
 */
#ifndef SHIM_KERNEL_H
#define SHIM_KERNEL_H

#include <endian.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <linux/types.h>

#include "rbtree.h"

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s8 s8;
typedef __s32 s32;
typedef __s64 s64;

#define static_assert(x)	_Static_assert(x, #x)
#define __aligned(n)		__attribute__((__aligned__(n)))
#define __packed		__attribute__((__packed__))
#define fallthrough		__attribute__((__fallthrough__))
#define noinline		__attribute__((__noinline__))
#define likely(x)		(x)
#define unlikely(x)		(x)
#define READ_ONCE(x)		(x)
#define WRITE_ONCE(x, value)	((x) = (value))
#define smp_store_release(p, value)	WRITE_ONCE(*(p), value)	/* one thread */

#define U8_MAX			UINT8_MAX
#define U32_MAX			UINT32_MAX
#define U64_MAX			UINT64_MAX
#define S32_MAX			INT32_MAX
#define SZ_1K			(1 << 10)
#define SZ_4M			(4 << 20)
#define NSEC_PER_USEC		1000L
#define NSEC_PER_MSEC		1000000L
#define NSEC_PER_SEC		1000000000L

/* Unlike the kernel's, these may evaluate an argument twice. */
#define min			MIN
#define max			MAX
#define min_t(type, a, b)	min((type)(a), (type)(b))
#define max_t(type, a, b)	max((type)(a), (type)(b))
#define min3(a, b, c)		min(min(a, b), c)
#define max3(a, b, c)		max(max(a, b), c)
#define clamp(x, low, high)	min(max(x, low), high)
#define clamp_t(type, x, low, high) min_t(type, max_t(type, x, low), high)
#define DIV_ROUND_UP		howmany
#define DIV_ROUND_CLOSEST	divide_to_nearest
#define DIV64_U64_ROUND_CLOSEST	divide_to_nearest
#define div_u64(a, b)		((u64)(a) / (u32)(b))
#define div64_u64(a, b)		((u64)(a) / (u64)(b))
#define BIT(n)			(1UL << (n))

static inline u64 min_not_zero(u64 a, u64 b)
{
	return a && b ? min(a, b) : max(a, b);
}

static inline u64 divide_to_nearest(u64 a, u64 b)
{
	return (a + b / 2) / b;
}

static inline u64 rounddown(u64 value, u64 unit)
{
	return value / unit * unit;
}

static inline int fls(u32 bits)
{
	return bits ? 32 - __builtin_clz(bits) : 0;
}

#define be16_to_cpu		be16toh
#define be32_to_cpu		be32toh
#define be64_to_cpu		be64toh
#define cpu_to_be16		htobe16
#define cpu_to_be32		htobe32
#define cpu_to_be64		htobe64

#define atomic_t		u32
#define atomic_read(counter)	((int)*(counter))
#define atomic_add(n, counter)	(*(counter) += (n))
#define atomic_sub(n, counter)	(*(counter) -= (n))

#define GFP_ATOMIC		0
#define __GFP_NOWARN		0
#define kfree			free
#define bitmap_free		free

static inline void *kcalloc(size_t count, size_t size, int gfp)
{
	return calloc(count, size);
}

static inline void *kmemdup(const void *original, size_t size, int gfp)
{
	void *copy = malloc(size);

	return copy ? memcpy(copy, original, size) : NULL;
}

/* A bitmap here spends a word on each bit. */
static inline unsigned long *bitmap_zalloc(unsigned int bits, int gfp)
{
	return calloc(bits, sizeof(unsigned long));
}

#define test_bit(bit, map)	((map)[bit])
#define __clear_bit(bit, map)	((map)[bit] = 0)

static inline bool __test_and_set_bit(unsigned int bit, unsigned long *map)
{
	bool was_set = map[bit];

	map[bit] = 1;
	return was_set;
}

static inline unsigned int find_next_bit_wrap(const unsigned long *map, unsigned int bits,
					      unsigned int from)
{
	for (unsigned int i = from; i < from + bits; i++)
		if (map[i % bits])
			return i % bits;
	return bits;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* As much of the kernel as homa/policy/wire.c needs to run in user space. */
#ifndef FUZZ_KERNEL_H
#define FUZZ_KERNEL_H

#include <endian.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>

#include <linux/types.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;

#define static_assert(x)	_Static_assert(x, #x)
#define U8_MAX			0xff
#define __aligned(n)		__attribute__((__aligned__(n)))
#define __packed		__attribute__((__packed__))
#define min			MIN
#define min_t(type, a, b)	MIN((type)(a), (type)(b))
#define fls(x)			(32 - __builtin_clz(x))
#define be16_to_cpu		be16toh
#define be32_to_cpu		be32toh
#define be64_to_cpu		be64toh
#define cpu_to_be16		htobe16
#define cpu_to_be32		htobe32
#define cpu_to_be64		htobe64

#endif

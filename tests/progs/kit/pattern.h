/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the tests put in messages, and how they check what comes back. */
#ifndef KIT_PATTERN_H
#define KIT_PATTERN_H

#include <linux/types.h>
#include <sys/uio.h>

/* This is the SplitMix64 generator. */
__u64 random_next(__u64 *state);

/*
 * Over HOMA_MAX_MESSAGE_LENGTH bytes of noise that differ from tag to tag. Each
 * tag below 65521 starts that many bytes into pattern(0).
 */
const __u8 *pattern(__u32 tag);

/* Counts the bytes of @parts up to the first that differs from @expected. */
size_t matching_bytes(const struct iovec *parts, int count, const void *expected);

#endif

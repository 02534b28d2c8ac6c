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

/*
 * For messages of any length. Writes the @count bytes that message @tag has from
 * @offset on. They do not repeat, and none is 0.
 */
void weave(void *dest, __u64 offset, size_t count, __u32 tag);

/* Counts the bytes of @data up to the first that differs from those. */
size_t woven_bytes(const void *data, __u64 offset, size_t count, __u32 tag);

#endif

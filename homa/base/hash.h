/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The hash for table keys that peers choose. We have our own because every packet needs
 * a lookup or two, and jhash would take five times the instructions.
 */
#ifndef _HOMA_HASH_H
#define _HOMA_HASH_H

#include <linux/hash.h>
#include <linux/in6.h>

/* This is random, and constant while the module is loaded. */
extern u64 homa_hash_secret[6];

/* Without the secret, two keys have the same sum once in 2^32 tries. The last
 * step keeps consecutive ids from falling into a pattern.
 */
static inline u32 homa_hash(const struct in6_addr *addr, u64 id, u32 seed)
{
	const u64 *secret = homa_hash_secret;
	u64 sum = seed + secret[0] * (__force u32)addr->s6_addr32[0] +
		  secret[1] * (__force u32)addr->s6_addr32[1] +
		  secret[2] * (__force u32)addr->s6_addr32[2] +
		  secret[3] * (__force u32)addr->s6_addr32[3] +
		  secret[4] * (u32)id + secret[5] * (id >> 32);

	return hash_64(sum ^ sum >> 32, 32);
}

#endif /* _HOMA_HASH_H */

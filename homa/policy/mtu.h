/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finding the largest packet that a path carries, where no ICMP error says so. Pings of chosen
 * sizes tell that from ordinary loss. A wrong verdict costs only smaller packets, until the next
 * larger ping is answered. Sizes are of IP packets, and times are in ns.
 */
#ifndef _HOMA_POLICY_MTU_H
#define _HOMA_POLICY_MTU_H

#include <linux/types.h>

#define HOMA_MOST_SIZES		14

/* All zeros means that the route's MTU holds. */
struct homa_mtu {
	u64 next_doubt;
	u64 next_search;
	u16 limit;		/* or 0; it may be read without the lock */
	u16 route;		/* its MTU at our last look */
	u16 best;		/* of the smaller sizes that have been answered */
	u8 doubts;		/* since the size in use was last answered */
	u8 searches;		/* since the limit last changed */
};

/* The pings to send */
struct homa_sizes {
	u8 count;
	u16 size[HOMA_MOST_SIZES];
};

void homa_mtu_doubt(struct homa_mtu *mtu, u16 route, u32 timeout, u64 now, struct homa_sizes *out);
void homa_mtu_search(struct homa_mtu *mtu, u16 route, u32 timeout, u64 now, struct homa_sizes *out);
void homa_mtu_answered(struct homa_mtu *mtu, u16 size, u64 now);

#endif /* _HOMA_POLICY_MTU_H */

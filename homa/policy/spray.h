/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Labels that choose among the paths to a peer, as a UDP source port or an IPv6
 * flow label. Which label takes which path is the switches' secret, so each
 * label is judged alone.
 */
#ifndef _HOMA_SPRAY_H
#define _HOMA_SPRAY_H

#include <linux/types.h>

#define HOMA_FIRST_LABEL	49152
#define HOMA_LABELS		512

struct homa_spray {
	unsigned long *lossy;	/* a bitmap; NULL while it would be empty */
	u16 num_lossy;
	u16 pardoned;
	u16 cursor;
	u16 retries;		/* since the last new bytes */
	u16 steady;		/* for lone packets; readable without a lock */
};

void homa_spray_init(struct homa_spray *spray, u32 seed);
void homa_spray_clear(struct homa_spray *spray);
u16 homa_spray_next(struct homa_spray *spray);
u16 homa_spray_retry(struct homa_spray *spray);
void homa_spray_blame(struct homa_spray *spray, u16 label);
void homa_spray_move_steady(struct homa_spray *spray);

#endif /* _HOMA_SPRAY_H */

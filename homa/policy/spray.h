/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Spraying spreads a message over the paths to a peer. Each burst carries a label, as
 * its UDP source port or IPv6 flow label, from which the switches choose a path. We
 * cannot know which labels share a path, so each label is judged alone.
 *
 * Lone packets leave no trail, so they keep to a steady label until it fails. A peer has one
 * for each of its lanes, so that its NIC can hash concurrent RPCs to different rings.
 */
#ifndef _HOMA_POLICY_SPRAY_H
#define _HOMA_POLICY_SPRAY_H

#include <linux/compiler.h>
#include <linux/minmax.h>

#include "wire.h"

#define HOMA_FIRST_LABEL	49152
#define HOMA_LABELS		512
#define HOMA_LANES		32

/* A message's trail records the label that last carried each part of this size. A large
 * message's trail is a ring.
 */
#define HOMA_TRAIL_BYTES	1024
#define HOMA_TRAIL_PARTS	(HOMA_MAX_LEAD / HOMA_TRAIL_BYTES)

/* Why bytes are being sent */
enum homa_attempt {
	HOMA_FIRST_ATTEMPT,
	HOMA_REPEAT,		/* the receiver asked for them */
	HOMA_RESTART,		/* a probe reached a server that had none of them */
};

struct homa_spray {
	unsigned long *lossy;	/* a bitmap; NULL while it would be empty */
	u16 *moved;		/* by lane, or 0; NULL until any but lane 0 moves */
	u16 num_lossy;
	u16 pardoned;
	u16 cursor:12;
	u16 retries:4;		/* since the last new bytes */
	u16 steady;		/* of lane 0 */
};

/* Each port takes an entry in every firewall on the way, in each direction. With this many,
 * 1,000 peers fill half of Linux's table.
 */
#define HOMA_SPRAY_PORTS	64

static inline u16 homa_spray_port(u16 label)
{
	return HOMA_FIRST_LABEL + label % HOMA_SPRAY_PORTS;
}

/* Each label in use costs an entry in firewalls. So there are only as many lanes as the
 * peer has @rpcs, counting this one.
 */
static inline u8 homa_spray_lane(u64 id, u32 rpcs)
{
	return rpcs > 1 ? (u32)id / 2 % min_t(u32, rpcs, HOMA_LANES) : 0;
}

/* This needs no lock. */
static inline u16 homa_spray_steady(const struct homa_spray *spray, u8 lane)
{
	const u16 *moved;

	if (!lane)
		return READ_ONCE(spray->steady);
	moved = READ_ONCE(spray->moved);
	return (moved ? READ_ONCE(moved[lane]) : 0) ?: HOMA_FIRST_LABEL + lane;
}

void homa_spray_init(struct homa_spray *spray, u32 seed);
void homa_spray_free(struct homa_spray *spray);
u16 homa_spray_retry(struct homa_spray *spray);
void homa_spray_move_steady(struct homa_spray *spray, u8 lane);
u16 homa_spray_burst(struct homa_spray *spray, u16 *trail, u64 offset, u32 length,
		     enum homa_attempt attempt, u8 lane);

#endif /* _HOMA_POLICY_SPRAY_H */

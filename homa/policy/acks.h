/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The acks that wait for a request to carry them. */
#ifndef _HOMA_POLICY_ACKS_H
#define _HOMA_POLICY_ACKS_H

#include <linux/bitops.h>

#include "wire.h"

/* One ack, and with bit N of @later, that for the id N + 1 places after it */
struct homa_ack_run {
	u64 id;
	u16 port;
	u16 later;
} __packed __aligned(4);

/* All zeros is the empty set. */
struct homa_acks {
	struct homa_ack_run runs[HOMA_ACK_SLOTS];
};

/* Returns false if there is no room. With @squeeze, the ack may share a slot with others. */
static inline bool homa_acks_add(struct homa_acks *acks, struct homa_ack ack, bool squeeze)
{
	struct homa_ack_run *run;
	u64 place;

	for (run = acks->runs; run < acks->runs + HOMA_ACK_SLOTS; run++) {
		if (!run->id) {
			*run = (struct homa_ack_run) { ack.id, ack.port };
			return true;
		}
		place = (ack.id - run->id) / 2 - 1;
		if (squeeze && run->port == ack.port && place < 8 * sizeof(run->later)) {
			run->later |= BIT(place);
			return true;
		}
	}
	return false;
}

/* Returns an ack with the id 0 if there is none. Slots are used from the first on. */
static inline struct homa_ack homa_acks_take(struct homa_acks *acks)
{
	struct homa_ack_run *run = acks->runs;
	struct homa_ack ack;
	int places;

	while (run < acks->runs + HOMA_ACK_SLOTS - 1 && run[1].id)
		run++;
	places = fls(run->later);
	ack = (struct homa_ack) { run->id + 2 * places, run->port };
	if (places)
		run->later &= ~BIT(places - 1);
	else
		run->id = 0;
	return ack;
}

#endif /* _HOMA_POLICY_ACKS_H */

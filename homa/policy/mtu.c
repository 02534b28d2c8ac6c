// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/kernel.h>
#include <linux/minmax.h>
#include <linux/time64.h>

#include "mtu.h"

/* After this many rounds of pings in vain, a size is taken not to pass. */
#define HOMA_MOST_DOUBTS	3

/* A lossy path is not asked again for this long once it has carried the size in use. */
#define HOMA_MTU_TRUST_NS	(100 * NSEC_PER_MSEC)

#define HOMA_LONGEST_DOUBT_GAP	NSEC_PER_SEC
#define HOMA_LONGEST_SEARCH_GAP	(30ULL * NSEC_PER_SEC)

/* What networks are commonly set to. The search finds whatever lies between. */
static const u16 homa_common_mtus[] = { 9000, 1500, 1400, 1280, 576 };

static u16 size_in_use(const struct homa_mtu *mtu)
{
	return min_not_zero(mtu->limit, mtu->route);
}

static void set_limit(struct homa_mtu *mtu, u16 size)
{
	WRITE_ONCE(mtu->limit, size < mtu->route ? size : 0);
	mtu->best = 0;
	mtu->doubts = 0;
	mtu->searches = 0;
	mtu->next_search = 0;
}

/* Bytes are being sent yet again. The first doubt costs one ping, which usually settles it. The
 * pings may only be in a long queue, so the gaps between rounds grow fast.
 */
void homa_mtu_doubt(struct homa_mtu *mtu, u16 route, u32 timeout, u64 now, struct homa_sizes *out)
{
	size_t i;

	if (now < mtu->next_doubt)
		return;
	mtu->next_doubt = now + min_t(u64, (u64)timeout << 2 * mtu->doubts, HOMA_LONGEST_DOUBT_GAP);
	mtu->route = route;
	if (mtu->doubts >= HOMA_MOST_DOUBTS && mtu->best) {
		set_limit(mtu, mtu->best);
		mtu->next_doubt = now + timeout;
		return;
	}
	out->size[out->count++] = size_in_use(mtu);
	if (mtu->doubts) {
		for (i = 0; i < ARRAY_SIZE(homa_common_mtus); i++)
			if (homa_common_mtus[i] < size_in_use(mtu))
				out->size[out->count++] = homa_common_mtus[i];
		out->size[out->count++] = size_in_use(mtu);
	}
	mtu->doubts += mtu->doubts < 15;
}

/* Look for a size above the limit. Each round that finds one gains a bit of the true size. */
void homa_mtu_search(struct homa_mtu *mtu, u16 route, u32 timeout, u64 now, struct homa_sizes *out)
{
	u32 step;

	if (!mtu->limit || now < mtu->next_search)
		return;
	mtu->route = route;
	if (mtu->limit >= route) {
		set_limit(mtu, route);
		return;
	}
	mtu->next_search = now + min_t(u64, (u64)timeout << mtu->searches, HOMA_LONGEST_SEARCH_GAP);
	mtu->searches += mtu->searches < 31;
	for (step = 1; mtu->limit + step < route && out->count < HOMA_MOST_SIZES - 1; step *= 2)
		out->size[out->count++] = mtu->limit + step;
	out->size[out->count++] = route;
}

/* @size comes from the wire, so one that we cannot have tried is ignored. */
void homa_mtu_answered(struct homa_mtu *mtu, u16 size, u64 now)
{
	if (size > mtu->route || size < homa_common_mtus[ARRAY_SIZE(homa_common_mtus) - 1])
		return;
	if (size < size_in_use(mtu)) {
		if (mtu->doubts)
			mtu->best = max(mtu->best, size);
		return;
	}
	if (size > size_in_use(mtu))
		set_limit(mtu, size);
	mtu->best = 0;
	mtu->doubts = 0;
	mtu->next_doubt = now + HOMA_MTU_TRUST_NS;
}

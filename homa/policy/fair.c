// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/compiler.h>
#include <linux/math64.h>
#include <linux/sizes.h>

#include "fair.h"

/* A tenant that leaves its share unused may later make up this many times what fills the link,
 * or else the floor. That covers its pauses between messages and between grants.
 */
#define HOMA_CREDIT_PIPES	16
#define HOMA_LEAST_CREDIT	SZ_256K

#define claim_of(ptr) rb_entry_safe(ptr, struct homa_claim, by_service)

static bool less_served(struct rb_node *a, const struct rb_node *b)
{
	return (s64)(claim_of(a)->service - claim_of(b)->service) < 0;
}

static u64 service_for(const struct homa_claim *claim, u64 bytes)
{
	return div_u64(bytes << 16, claim->terms.weight);
}

/* However long ago a claim's @service was left behind, it cannot seem to lie ahead. */
static u64 standing(const struct homa_fair *fair, u64 service)
{
	return service - fair->least > fair->most - fair->least ? fair->least : service;
}

void homa_claim_init(struct homa_claim *claim)
{
	*claim = (struct homa_claim) { .terms = homa_common_terms };
	timerqueue_init(&claim->nap);
}

/* Returns when its cap and windows next let it go, or 0 if they do now. */
u64 homa_claim_opens(const struct homa_claim *claim, const struct homa_moment *at)
{
	u64 wait = claim->paid_until - min(claim->paid_until, at->now);

	wait += homa_terms_closed_for(&claim->terms, at->wall_time + wait);
	return wait ? at->now + wait : 0;
}

static void withdraw(struct homa_fair *fair, struct homa_claim *claim)
{
	if (claim->state == HOMA_CLAIM_READY)
		rb_erase_cached(&claim->by_service, &fair->ready);
	else if (claim->state == HOMA_CLAIM_NAPPING)
		timerqueue_del(&fair->napping, &claim->nap);
	claim->state = HOMA_CLAIM_IDLE;
}

/* Say whether the tenant has bytes that wait. This may be repeated. */
void homa_fair_want(struct homa_fair *fair, struct homa_claim *claim, bool wants)
{
	if (!wants) {
		withdraw(fair, claim);
	} else if (claim->state == HOMA_CLAIM_IDLE) {
		claim->service = standing(fair, claim->service);
		claim->state = HOMA_CLAIM_READY;
		rb_add_cached(&claim->by_service, &fair->ready, less_served);
	}
}

/* New terms take effect at once, so nobody keeps a debt or a credit from the old ones. */
void homa_fair_agree(struct homa_fair *fair, struct homa_claim *claim,
		     const struct homa_terms *terms)
{
	bool wants = claim->state != HOMA_CLAIM_IDLE;

	/* A caller that raced with a change may bring the terms from before it. */
	if (likely(claim->terms.version >= terms->version))
		return;
	withdraw(fair, claim);
	claim->terms = *terms;
	claim->paid_until = terms->rate ? fair->latest_at : 0;
	claim->capped_at = 0;
	fair->least = fair->most;
	fair->top_weight = 0;
	homa_fair_want(fair, claim, wants);
}

/* The tenant has had @bytes, of a link that @pipe bytes fill. */
void homa_fair_charge(struct homa_fair *fair, struct homa_claim *claim, u32 bytes, u32 pipe,
		      u64 now)
{
	u64 credit = service_for(claim, max_t(u64, (u64)HOMA_CREDIT_PIPES * pipe,
					      HOMA_LEAST_CREDIT));
	bool ready = claim->state == HOMA_CLAIM_READY;

	if (ready)
		withdraw(fair, claim);
	claim->service = standing(fair, claim->service) + service_for(claim, bytes);
	if ((s64)(claim->service - fair->most) > 0)
		fair->most = claim->service;
	if (claim->service - fair->least > credit)
		fair->least = claim->service - credit;
	if (claim->terms.weight >= fair->top_weight) {
		fair->top_weight = claim->terms.weight;
		fair->credit = credit;
	}
	if (ready)
		homa_fair_want(fair, claim, true);

	if (claim->terms.rate)
		claim->paid_until = homa_pace(claim->paid_until, claim->terms.rate, bytes, now);
	if (fair->latest != claim)
		fair->other_at = fair->latest_at;
	fair->latest = claim;
	fair->latest_at = now;
}

/* Some of the bytes that the tenant is charged for are short. A long message must not make its
 * tenant's short ones wait, since holding back the long one is enough. They count twice, so that
 * this figure catches up with the other while they are over half.
 */
void homa_fair_count_short(struct homa_fair *fair, struct homa_claim *claim, u32 bytes)
{
	u64 above = standing(fair, claim->short_service) - fair->least;

	above += 2 * service_for(claim, bytes);
	above = min(above, standing(fair, claim->service) - fair->least);
	claim->short_service = fair->least + above;
}

static void wake_claims(struct homa_fair *fair, u64 now)
{
	struct timerqueue_node *nap;

	while ((nap = timerqueue_getnext(&fair->napping)) && nap->expires <= now) {
		struct homa_claim *claim = container_of(nap, struct homa_claim, nap);

		withdraw(fair, claim);
		homa_fair_want(fair, claim, true);
	}
}

/* Returns the tenant that comes @after another, or with NULL the first, of those that may go. */
struct homa_claim *homa_fair_next(struct homa_fair *fair, struct homa_claim *after,
				  const struct homa_moment *at)
{
	struct homa_claim *claim;
	u64 opens;

	if (!after)
		wake_claims(fair, at->now);
	for (;;) {
		claim = claim_of(after ? rb_next(&after->by_service) :
					 rb_first_cached(&fair->ready));
		opens = claim ? homa_claim_opens(claim, at) : 0;
		if (!opens)
			return claim;
		withdraw(fair, claim);
		if (claim->paid_until > at->now)
			claim->capped_at = at->now;
		claim->state = HOMA_CLAIM_NAPPING;
		claim->nap.expires = opens;
		timerqueue_add(&fair->napping, &claim->nap);
	}
}

/* Returns when the first nap ends, or 0. */
u64 homa_fair_wake_time(struct homa_fair *fair)
{
	struct timerqueue_node *nap = timerqueue_getnext(&fair->napping);

	return nap ? nap->expires : 0;
}

/* Whether @service, which is one of the tenant's two, is over @bytes ahead of one that waits. */
bool homa_fair_leads(const struct homa_fair *fair, const struct homa_claim *claim, u64 service,
		     u32 bytes)
{
	const struct homa_claim *first = claim_of(rb_first_cached(&fair->ready));

	return first && (s64)(standing(fair, service) - standing(fair, first->service)) >
			(s64)service_for(claim, bytes);
}

/* Whether the tenant's short bytes alone have used most of its credit. */
bool homa_fair_is_heavy(const struct homa_fair *fair, const struct homa_claim *claim)
{
	return standing(fair, claim->short_service) - fair->least >
	       max(fair->most - fair->least, fair->credit) / 2;
}

/* Returns when any other tenant was last charged. */
u64 homa_fair_rival_seen(const struct homa_fair *fair, const struct homa_claim *claim)
{
	return fair->latest == claim ? fair->other_at : fair->latest_at;
}

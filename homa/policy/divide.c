// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "divide.h"
#include "rate.h"

/* Arrivals come in lumps, so the link counts as full until it has missed this many pipes. */
#define HOMA_RESERVE_PIPES	3

/* Each time that waiting leaves the link idle, the next try comes twice as late, up to a limit
 * at which it costs 1/64 of the link.
 */
#define HOMA_MOST_EXCUSES	6

/* A full link, and another tenant's use of it, are remembered for this many reserves. */
#define HOMA_BUSY_RESERVES	32

static u32 pipe_of(const struct homa_intake *intake)
{
	return max_t(u32, intake->grants.pipe, HOMA_FIRST_WINDOW);
}

/* The best rate is a peak, so a little less than that counts as full. Messages that need no
 * grants leave it unknown, and then the first window stands in, unless a train was slower.
 */
void homa_divide_gauge(struct homa_divider *divider, const struct homa_rate *rate, u32 rtt)
{
	u32 best = rate->best;

	if (!best && rtt)
		best = min_not_zero(homa_rate_of(HOMA_FIRST_WINDOW, rtt), rate->last_train);
	if (best)
		WRITE_ONCE(divider->full_rate, best - best / 8);
}

static u64 time_to_arrive(const struct homa_divider *divider, u32 bytes)
{
	return divider->full_rate ? div_u64((u64)bytes * NSEC_PER_MSEC, divider->full_rate) : 0;
}

static u64 reserve_of(const struct homa_divider *divider, const struct homa_intake *intake)
{
	return time_to_arrive(divider, HOMA_RESERVE_PIPES * pipe_of(intake));
}

/* Returns true if the reserve is full. */
static bool fill_reserve(const struct homa_divider *divider, const struct homa_intake *intake,
			 u64 *until, u32 bytes, u64 now)
{
	u64 limit = now + reserve_of(divider, intake);

	*until = min(max(*until, now) + time_to_arrive(divider, bytes), limit);
	return *until == limit;
}

/* Packets have taken up @bytes of the link. If no grant has paid for them, they have a @cost. */
void homa_divide_arrival(struct homa_divider *divider, const struct homa_intake *intake,
			 struct homa_portion *portion, u32 bytes, u32 cost, u64 now)
{
	if (fill_reserve(divider, intake, &divider->full_until, bytes, now))
		divider->saturated_at = now;
	if (!cost)
		return;
	if (fill_reserve(divider, intake, &divider->flooded_until, bytes, now))
		divider->flooded_at = now;
	homa_fair_charge(&divider->fair, &portion->claim, cost, pipe_of(intake), now);
}

/* Some of those packets, with that @cost, are short: they would come unscheduled unless
 * restrained. That harms nobody while the link has room.
 */
void homa_divide_short(struct homa_divider *divider, const struct homa_intake *intake,
		       struct homa_portion *portion, u32 cost, u64 now)
{
	if (now < divider->saturated_at + HOMA_BUSY_RESERVES / 8 * reserve_of(divider, intake))
		homa_fair_count_short(&divider->fair, &portion->claim, cost);
}

/* Whether a tenant that leads should wait for the others. */
static bool worth_waiting(struct homa_divider *divider, const struct homa_intake *intake, u64 now)
{
	if (now < divider->excused_until)
		return false;
	if (now < divider->full_until)
		return true;
	divider->excused_until = now + (reserve_of(divider, intake) << divider->excuses);
	divider->excuses += divider->excuses < HOMA_MOST_EXCUSES;
	return false;
}

static struct homa_portion *grant_next(struct homa_divider *divider, struct homa_intake *intake,
				       const struct homa_moment *at, struct homa_grant *grant,
				       u64 *wake)
{
	struct homa_claim *claim = NULL;
	struct homa_portion *portion;
	u32 unused = 0;
	int i;

	for (i = 0; i < HOMA_MAX_GRANTS; i++) {
		claim = homa_fair_next(&divider->fair, claim, at);
		if (!claim)
			break;
		portion = container_of(claim, struct homa_portion, claim);
		if (!homa_fair_leads(&divider->fair, claim, claim->service, pipe_of(intake))) {
			if (i && at->now >= divider->excused_until)
				divider->excuses = 0;
		} else if (worth_waiting(divider, intake, at->now)) {
			*wake = divider->full_until;
			break;
		}
		if (homa_grant_next(&intake->grants, &portion->ranking, unused, grant))
			return portion;
		/* Grants that do not fill the link must not use up the others' budget either. */
		if (at->now < divider->excused_until)
			unused += portion->ranking.outstanding;
	}
	return NULL;
}

/* Decide the grants to send now, and return how many. Plan again at *@wake, unless that is 0. */
unsigned int homa_divide_plan(struct homa_divider *divider, struct homa_intake *intake,
			      const struct homa_moment *at,
			      struct homa_grant plan[HOMA_MAX_GRANTS], u64 *wake)
{
	struct homa_portion *portion;
	unsigned int count;

	*wake = 0;
	homa_intake_note_idle(intake);
	for (count = 0; count < HOMA_MAX_GRANTS; count++) {
		portion = grant_next(divider, intake, at, &plan[count], wake);
		if (!portion)
			break;
		homa_divide_note(divider, portion);
		homa_fair_charge(&divider->fair, &portion->claim, plan[count].bytes,
				 pipe_of(intake), at->now);
	}
	*wake = homa_earlier(*wake, homa_fair_wake_time(&divider->fair));
	return count;
}

/* Whether the tenant's senders should be told to wait for grants. Otherwise its short messages
 * would all come unscheduled, and nothing could hold it to its terms. A flood of those counts
 * even with no rival in sight, since it can keep a rival's first bytes in the switch.
 */
bool homa_divide_restrains(const struct homa_divider *divider, const struct homa_intake *intake,
			   const struct homa_portion *portion, u64 now)
{
	const struct homa_claim *claim = &portion->claim;
	u64 since;

	if (claim->terms.period_us || claim->paid_until > now || claim->state == HOMA_CLAIM_NAPPING)
		return true;
	since = now - min(now, HOMA_BUSY_RESERVES * reserve_of(divider, intake));
	if (divider->saturated_at <= since || !homa_fair_is_heavy(&divider->fair, claim))
		return false;
	return divider->flooded_at > since || homa_fair_rival_seen(&divider->fair, claim) > since;
}

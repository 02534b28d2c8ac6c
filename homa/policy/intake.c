// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "intake.h"

/* Contention is remembered for this many round trips, which outlasts a lull under load. */
#define HOMA_CONTENDED_SAMPLES	256

/* The slack is at most this many round trips, and fades over several times as many. */
#define HOMA_MAX_SLACK		8

/* If most of what we granted has arrived before we could grant more, the link is about to
 * idle. Packets must have waited for an interrupt or a CPU, which pings do not show, so
 * windows get the slack to cover that.
 */
static void adjust_slack(struct homa_intake *intake, const struct homa_grant_node *node,
			 const struct homa_progress *progress, u64 now)
{
	u32 slack = intake->slack, reserve = (node->window.size - node->window.step) / 2;
	u64 interval = progress->interval;

	if (node->outstanding && node->outstanding == intake->grants.outstanding &&
	    !progress->withheld &&
	    node->granted < node->length && progress->received + reserve > node->granted)
		slack = min3(2 * slack + interval / 2, HOMA_MAX_SLACK * interval,
			     (u64)HOMA_MAX_TIMEOUT);
	else if (now >= intake->slack_at + interval)
		slack -= DIV_ROUND_UP(slack, 4 * HOMA_MAX_SLACK);
	else
		return;
	WRITE_ONCE(intake->slack, slack);
	intake->slack_at = now;
}

/* A shaped message has nothing outstanding, so it could be an unseen rival. */
static void note_rivals(struct homa_intake *intake, const struct homa_grant_node *node,
			const struct homa_progress *progress, u64 now)
{
	bool contended = intake->grants.outstanding > (u32)atomic_read(node->sender);
	u64 until = now + (u64)HOMA_CONTENDED_SAMPLES * progress->interval;

	if (contended)
		WRITE_ONCE(intake->contended_until, until);
	if (contended || progress->congested || node->shaped)
		WRITE_ONCE(intake->shared_until, until);
}

void homa_intake_update(struct homa_intake *intake, struct homa_grant_node *node,
			struct homa_progress *progress, u64 now)
{
	struct homa_grants *grants = &intake->grants;

	if (progress->interval)
		note_rivals(intake, node, progress, now);
	if (progress->interval && progress->bytes) {
		homa_rate_arrival(&intake->rate, progress->bytes, progress->interval, now);
		adjust_slack(intake, node, progress, now);
	}

	/* No window governs unscheduled bytes, so their marks say nothing of it. */
	if (progress->received <= node->unsched)
		progress->congested = false;

	/* Granting to several senders at once makes a queue at our own switch port. That
	 * queue is intended, so its ECN marks are no reason to slow down. Nothing
	 * else limits what shaped messages add to it, though.
	 */
	if (progress->congested && !node->shaped && homa_intake_is_contended(intake, now) &&
	    homa_rate_saturated(&intake->rate, progress->interval, now))
		progress->congested = false;

	if (progress->wants_grants)
		homa_grant_update(grants, node, progress->received, progress->window);
	else
		homa_grant_remove(grants, node);
}

/* Decide the grants to send now, where there is only one ranking. Returns how many. */
unsigned int homa_intake_plan(struct homa_intake *intake, struct homa_ranking *ranking,
			      struct homa_grant plan[HOMA_MAX_GRANTS])
{
	homa_intake_note_idle(intake);
	return homa_grant_plan(&intake->grants, ranking, plan);
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <string.h>

#include "arithmetic.h"
#include "inbox.h"
#include "outbox.h"
#include "pair.h"
#include "run.h"
#include "steer.h"
#include "verdict.h"

static void end_work(struct works *list, struct homa_work *work)
{
	struct homa_group *group = work->group;

	TAILQ_REMOVE(list, work, link);
	TAILQ_INSERT_TAIL(&group->ended, work, link);
	work->ended = true;
	work->failed = has_failed(group);
	group->member->unfinished--;
	pthread_cond_broadcast(&group->member->changed);
}

static void end_pair(struct homa_group *group, struct homa_work *work)
{
	if (work->call.signature.kind == CALL_SEND)
		group->peers[work->peer].sends--;
	end_work(&group->pairs, work);
}

void run_add(struct homa_work *work)
{
	struct homa_group *group = work->group;

	group->member->unfinished++;
	if (work->call.signature.kind < CALL_SEND) {
		TAILQ_INSERT_TAIL(&group->collectives, work, link);
		return;
	}
	TAILQ_INSERT_TAIL(&group->pairs, work, link);
	if (work->call.signature.kind == CALL_SEND)
		group->peers[work->peer].sends++;
	pair_begin(work);
}

/* All ranks take the slices in order, so the earliest that is unfinished has a lane on each. */
static void begin_slices(struct homa_group *group)
{
	const struct schedule *schedule = &group->schedule;
	struct lane *lane;

	while ((lane = TAILQ_FIRST(&group->idle)) && group->next_slice < schedule->slices &&
	       group->fresh_lanes < schedule->abreast) {
		TAILQ_REMOVE(&group->idle, lane, link);
		lane->work = TAILQ_FIRST(&group->collectives);
		lane->slice = group->next_slice++;
		lane->next_step = 0;
		lane->fresh = true;
		group->busy_lanes++;
		group->fresh_lanes++;
		if (schedule_write(schedule, lane->slice, &lane->script))
			TAILQ_INSERT_TAIL(&group->ready, lane, link);
		else
			verdict_local(group, ENOMEM);
	}
}

static void begin_collective(struct homa_group *group, struct homa_work *work)
{
	work->began_ms = now_ms();
	group->running = true;
	group->begun++;
	steer_propose(group);
	schedule_init(&group->schedule, &work->call, &group->plan.plan, group->rank, group->size);
	inbox_begun(group);
	group->next_slice = 0;
	begin_slices(group);
}

static void end_collective(struct homa_group *group, struct homa_work *work)
{
	group->running = false;
	if (work->began_ms > group->overslept_ms)
		group->overslept_ms = 0;
	if (work->call.signature.kind == CALL_SET_PLAN)
		steer_fix(group, (const void *)work->call.in);
	else
		steer_decide(group);
	end_work(&group->collectives, work);
}

static void take_step(struct homa_group *group, struct lane *lane, const struct step *step)
{
	const struct signature *signature = &lane->work->call.signature;
	struct header header = {
		.type = WIRE_DATA,
		.tag = step->turn,
		.number = group->begun,
		.slice = lane->slice,
		.proposal = group->proposal,
		.signature = *signature,
	};

	switch (step->action) {
	case STEP_SEND:
		outbox_send(group, step->peer, header, step->from, step->bytes, lane);
		break;
	case STEP_RECEIVE:
		inbox_expect(group, step->peer, header, step->to, step->bytes, lane);
		break;
	case STEP_COPY:
		memcpy(step->to, step->from, step->bytes);
		break;
	case STEP_COMBINE:
		arithmetic_combine(signature->type, signature->op, step->to, step->from, step->with,
				   step->bytes);
		break;
	case STEP_DIVIDE:
		arithmetic_divide(signature->type, step->to, step->bytes, group->size);
		break;
	case STEP_WAIT:
		break;
	}
}

/* Takes the steps up to the next wait. Until then the lane counts itself as pending. */
static void advance(struct homa_group *group, struct lane *lane)
{
	const struct script *script = &lane->script;
	const struct step *step;

	if (lane->fresh && (lane->next_step || !script->count)) {
		lane->fresh = false;
		group->fresh_lanes--;
	}
	if (lane->next_step == script->count) {
		TAILQ_INSERT_HEAD(&group->idle, lane, link);
		group->busy_lanes--;
		begin_slices(group);
		if (!group->busy_lanes)
			end_collective(group, lane->work);
		return;
	}
	lane->pending = 1;
	do {
		step = &script->steps[lane->next_step++];
		take_step(group, lane, step);
	} while (step->action != STEP_WAIT && lane->next_step < script->count);
	lane_done(lane);
	begin_slices(group);
}

/* A rank that the witness could not reach may yet hear from us. */
static bool should_tell(const struct homa_group *group, int peer)
{
	if (peer == group->rank)
		return false;
	return group->verdict_is_news ||
	       (peer == group->verdict.rank && is_out_of_touch(&group->verdict));
}

static void wind_up(struct homa_group *group)
{
	group->wound_up = true;
	steer_stop(group);
	outbox_cancel(group, 0);
	inbox_cancel(group);
	pair_cancel(group);
	TAILQ_INIT(&group->ready);
	for (int peer = 0; peer < group->size; peer++)
		if (should_tell(group, peer))
			outbox_send(group, peer, (struct header) { .type = WIRE_VERDICT },
				    &group->verdict, sizeof(group->verdict), NULL);
}

/* Calls fail only when their buffers are free, and the peers have heard why. */
static bool fail_next(struct homa_group *group)
{
	if (!group->wound_up) {
		wind_up(group);
		return true;
	}
	if (!TAILQ_EMPTY(&group->letters) || !TAILQ_EMPTY(&group->landing))
		return false;
	group->running = false;
	while (!TAILQ_EMPTY(&group->collectives))
		end_work(&group->collectives, TAILQ_FIRST(&group->collectives));
	while (!TAILQ_EMPTY(&group->pairs))
		end_work(&group->pairs, TAILQ_FIRST(&group->pairs));
	return false;
}

bool run_next(struct homa_group *group)
{
	struct lane *lane = TAILQ_FIRST(&group->ready);
	struct note *note = TAILQ_FIRST(&group->notes);

	if (has_failed(group))
		return fail_next(group);
	if (note && group->size) {
		TAILQ_REMOVE(&group->notes, note, link);
		pair_handle(group, note);
		return true;
	}
	if (lane) {
		TAILQ_REMOVE(&group->ready, lane, link);
		if (lane == &lane->work->lane)
			end_pair(group, lane->work);
		else
			advance(group, lane);
		return true;
	}
	if (group->running || TAILQ_EMPTY(&group->collectives))
		return false;
	begin_collective(group, TAILQ_FIRST(&group->collectives));
	return true;
}

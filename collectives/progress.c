// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * One thread at a time *drives*: it sleeps in the kernel for messages, and handles them. A thread
 * that waits for a call does so itself, which saves waking another at each end. Our own thread
 * drives calls that nobody waits for. When there are none it only looks in at each tick, to answer
 * probes and hear of failures.
 */
#include <errno.h>
#include <sys/param.h>

#include "inbox.h"
#include "outbox.h"
#include "progress.h"
#include "run.h"
#include "steer.h"
#include "watch.h"

/* Only a process that was stopped misses so many ticks. */
#define STOPPED_MS	1000

/* Sending after each piece of work lets the network carry it while we reduce the next. */
void progress_settle(struct member *member)
{
	struct homa_group *group;
	bool again;

	do {
		outbox_flush(member);
		again = false;
		LIST_FOREACH(group, &member->groups, link)
			again |= run_next(group);
	} while (again);
}

/* A backlog may hold the very messages that we would blame a peer for, so it goes first. */
static void tick(struct member *member, bool backlog)
{
	int64_t now = now_ms(), gap = now - member->ticked_ms;
	struct homa_group *group;

	if (gap < (backlog ? 2 * TICK_MS : TICK_MS / 2))
		return;
	member->ticked_ms = now;
	outbox_retry(member);
	LIST_FOREACH(group, &member->groups, link) {
		if (gap > STOPPED_MS)
			watch_slept(group, gap, now);
		watch_tick(group, now);
		steer_tick(group, now);
	}
}

/* The socket's timeout is a tick. Returns whether more messages may be ready. */
static bool drive(struct member *member, int flags)
{
	int count;

	member->driven = true;
	pthread_mutex_unlock(&member->lock);
	count = homa_exchange(member->sock, NULL, NULL, member->in, BATCH, flags);
	pthread_mutex_lock(&member->lock);
	member->driven = false;

	for (struct homa_msg *msg = member->in; msg < member->in + MAX(count, 0); msg++) {
		if (msg->id & 1)
			inbox_handle(member, msg);
		else
			outbox_handle(msg);
	}
	tick(member, count == BATCH);
	progress_settle(member);
	if (member->closers)
		pthread_cond_broadcast(&member->changed);
	return count == BATCH;
}

static void sleep_on(struct member *member, pthread_cond_t *condition, int64_t deadline_ms)
{
	struct timespec limit = timespec_of(deadline_ms);

	if (deadline_ms == NEVER)
		pthread_cond_wait(condition, &member->lock);
	else
		pthread_cond_clockwait(condition, &member->lock, CLOCK_MONOTONIC, &limit);
}

void progress_hand_over(struct member *member)
{
	if (member->unfinished && !member->driven)
		pthread_cond_signal(&member->rouse);
}

bool progress_until(struct member *member, bool (*done)(const void *arg), const void *arg,
		    int64_t deadline_ms)
{
	int64_t now;

	while (!done(arg) && (now = now_ms()) < deadline_ms) {
		if (!member->driven && deadline_ms - now > 2 * TICK_MS) {
			drive(member, 0);
		} else {
			progress_hand_over(member);
			sleep_on(member, &member->changed, deadline_ms);
		}
	}
	progress_hand_over(member);
	return done(arg);
}

void *progress_thread(void *arg)
{
	struct member *member = arg;

	pthread_mutex_lock(&member->lock);
	while (!LIST_EMPTY(&member->groups)) {
		bool more = false;

		if (!member->driven)
			more = drive(member, member->unfinished ? 0 : MSG_DONTWAIT) ||
			       member->unfinished || LIST_EMPTY(&member->groups);
		if (!more)
			sleep_on(member, &member->rouse, now_ms() + TICK_MS);
	}
	pthread_mutex_unlock(&member->lock);
	return NULL;
}

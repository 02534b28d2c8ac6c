// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What concerns all of a process's endpoints: lingering at close and exit, and forks. */
#include <stdlib.h>

#include "clock.h"
#include "land.h"
#include "log.h"
#include "match.h"
#include "process.h"
#include "progress.h"
#include "send.h"
#include "socket.h"

/* We sleep on one socket, and the others must not wait long. */
#define NAP_MS		2
#define SILENCE_MS	10000

/* This comes before any domain's lock. It is held while a socket opens or closes. */
static pthread_mutex_t endpoints_lock = CHECKED_LOCK;
static struct endpoint_list endpoints;
static int exit_status;
static int watch_error;

/* For a domain's second endpoint, locking and unlocking fail and do nothing. */
static void before_fork(void)
{
	struct endpoint *ep;

	pthread_mutex_lock(&endpoints_lock);
	LIST_FOREACH(ep, &endpoints, in_process)
		pthread_mutex_lock(&ep->domain->lock);
}

static void after_fork(void)
{
	struct endpoint *ep;

	LIST_FOREACH(ep, &endpoints, in_process)
		pthread_mutex_unlock(&ep->domain->lock);
	pthread_mutex_unlock(&endpoints_lock);
}

/*
 * A child with the socket could take its parent's messages, and its kernel would
 * answer for a parent that has died. It is not the thread that took the locks.
 */
static void after_fork_in_child(void)
{
	struct endpoint *ep;

	LIST_FOREACH(ep, &endpoints, in_process) {
		socket_disown(ep->sock);
		ep->state = ENDPOINT_INHERITED;
		ep->domain->lock = (pthread_mutex_t)CHECKED_LOCK;
	}
	endpoints_lock = (pthread_mutex_t)CHECKED_LOCK;
}

/* Other handlers may still use endpoints after this one, so it does no more. */
static void note_exit(int status, void *arg)
{
	exit_status = status;
}

static void watch_process(void)
{
	watch_error = on_exit(note_exit, NULL) ? ENOMEM :
		      pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

int process_open_endpoint(struct endpoint *ep)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int error;

	pthread_once(&once, watch_process);
	pthread_mutex_lock(&endpoints_lock);
	error = watch_error ?: socket_open(ep);
	if (!error)
		LIST_INSERT_HEAD(&endpoints, ep, in_process);
	pthread_mutex_unlock(&endpoints_lock);
	return error;
}

/* Drops the operations that have not completed, whose memory may be gone. */
static void begin_closing(struct endpoint *ep)
{
	if (ep->state == ENDPOINT_ENABLED)
		ep->state = ENDPOINT_CLOSING;
	ep->reporter = (struct reporter) {};
	send_abandon(ep);
	match_abandon(ep);
	land_abandon(ep);
	call_revoke(ep, NULL);
}

/* Calls @step under the domain's lock. Returns whether @ep is closing and has more to deliver. */
static bool owes_after(struct endpoint *ep, void (*step)(struct endpoint *ep))
{
	bool owes;

	if (pthread_mutex_lock(&ep->domain->lock))
		return false;
	step(ep);
	owes = ep->state == ENDPOINT_CLOSING && (ep->owed || !TAILQ_EMPTY(&ep->unanswered));
	pthread_mutex_unlock(&ep->domain->lock);
	return owes;
}

/* Returns one that still owes, or NULL. The caller holds @endpoints_lock. */
static struct endpoint *step_all(void (*step)(struct endpoint *ep))
{
	struct endpoint *ep, *owing = NULL;

	LIST_FOREACH(ep, &endpoints, in_process)
		if (ep->state != ENDPOINT_INHERITED && owes_after(ep, step))
			owing = ep;
	return owing;
}

/* A process that seems to hang should say why, once. */
static void nap(const struct endpoint *ep, int64_t *silent_until)
{
	if (now_ms() >= *silent_until) {
		tell(true, "waiting to close, until peers have read our last messages");
		*silent_until = INT64_MAX;
	}
	socket_wait(ep->sock, NAP_MS);
}

/*
 * Closing a socket abandons its requests, so this first waits until all that has completed
 * is accepted. Its receiver may be in this process. The caller holds no lock.
 */
void process_close_endpoint(struct endpoint *ep)
{
	int64_t silent_until = now_ms() + SILENCE_MS;

	owes_after(ep, begin_closing);
	while (owes_after(ep, progress_run)) {
		nap(ep, &silent_until);
		pthread_mutex_lock(&endpoints_lock);
		step_all(progress_run);
		pthread_mutex_unlock(&endpoints_lock);
	}

	pthread_mutex_lock(&endpoints_lock);
	pthread_mutex_lock(&ep->domain->lock);
	LIST_REMOVE(ep, in_process);
	progress_close(ep);
	pthread_mutex_unlock(&ep->domain->lock);
	pthread_mutex_unlock(&endpoints_lock);
}

/* A process that has failed does not linger, so that its launcher can end the job. */
void process_exit(void)
{
	int64_t silent_until = now_ms() + SILENCE_MS;
	struct endpoint *owing;

	if (exit_status || pthread_mutex_lock(&endpoints_lock))
		return;
	step_all(begin_closing);
	while ((owing = step_all(progress_run)))
		nap(owing, &silent_until);
	pthread_mutex_unlock(&endpoints_lock);
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <net/if.h>
#include <netdb.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "inbox.h"
#include "interface.h"
#include "member.h"
#include "outbox.h"
#include "progress.h"
#include "sockaddr.h"
#include "steer.h"

#define POOL_BYTES	(16 << 20)

/* Every peer has begun the calls that we have ended, so only one that is stopped takes long. */
#define LINGER_MS	5000

/* This comes before any member's lock. It is held while a socket opens or closes. */
static pthread_mutex_t members_lock = PTHREAD_MUTEX_INITIALIZER;
static struct members members;
static int watch_error;

int member_lock(struct member *member)
{
	if (member->inherited) {
		errno = EBADF;
		return -1;
	}
	pthread_mutex_lock(&member->lock);
	return 0;
}

int member_unlock(struct member *member, int error)
{
	pthread_mutex_unlock(&member->lock);
	if (error)
		errno = error;
	return error ? -1 : 0;
}

static void before_fork(void)
{
	struct member *member;

	pthread_mutex_lock(&members_lock);
	LIST_FOREACH(member, &members, link)
		pthread_mutex_lock(&member->lock);
}

static void after_fork(void)
{
	struct member *member;

	LIST_FOREACH(member, &members, link)
		pthread_mutex_unlock(&member->lock);
	pthread_mutex_unlock(&members_lock);
}

/* A child that kept the descriptors would keep a dead rank alive, for its peers and its agent. */
static void after_fork_in_child(void)
{
	struct homa_group *group;
	struct member *member;

	LIST_FOREACH(member, &members, link) {
		member->inherited = true;
		close(homa_fd(member->sock));
		LIST_FOREACH(group, &member->groups, link)
			steer_stop(group);
	}
	LIST_INIT(&members);
	pthread_mutex_unlock(&members_lock);
}

static void watch_forks(void)
{
	watch_error = pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

/* The others are probes, or are of calls that have not ended. */
static bool is_owed(const struct letter *letter)
{
	const struct homa_group *group = letter->group;

	if (letter->header.type == WIRE_DATA)
		return !group->running || letter->header.number != group->begun;
	return letter->header.type == WIRE_CLEAR || letter->header.type == WIRE_VERDICT;
}

static bool owes_nothing(const void *arg)
{
	const struct member *member = arg;
	const struct homa_group *group;
	const struct letter *letter;

	LIST_FOREACH(group, &member->groups, link)
		TAILQ_FOREACH(letter, &group->letters, link)
			if (is_owed(letter))
				return false;
	return TAILQ_EMPTY(&member->answers);
}

/*
 * Closing the socket would abandon the messages of calls that have ended. The locks have a limit
 * too, since a signal handler may exit while its thread holds one.
 */
static __attribute__((destructor)) void linger(void)
{
	int64_t deadline = now_ms() + LINGER_MS;
	struct timespec limit = timespec_of(deadline);
	struct member *member;

	if (pthread_mutex_clocklock(&members_lock, CLOCK_MONOTONIC, &limit))
		return;
	LIST_FOREACH(member, &members, link) {
		if (pthread_mutex_clocklock(&member->lock, CLOCK_MONOTONIC, &limit))
			continue;
		member->closers++;
		progress_until(member, owes_nothing, member, deadline);
		pthread_mutex_unlock(&member->lock);
	}
	pthread_mutex_unlock(&members_lock);
}

static int choose_address(union homa_addr *address, const char *interface)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST }, *found;
	char name[IF_NAMESIZE];
	const char *why_not;

	interface = interface ?: secure_getenv("HOMA_IFACE");
	if (interface && !*interface)
		interface = NULL;
	if (interface && !getaddrinfo(interface, NULL, &hints, &found)) {
		address_import(address, found->ai_family, found->ai_addr);
		freeaddrinfo(found);
		interface = NULL;
	}
	return interface_choose(address, &(union homa_addr) {}, interface, name, &why_not) ? 0 :
											     ENODEV;
}

static int open_socket(struct member *member)
{
	socklen_t size = address_size(member->address.sa.sa_family), int_size = sizeof(int);
	struct timeval tick = { .tv_usec = TICK_MS * 1000 };
	int on = 1, send_memory, fd;

	member->sock = homa_open(member->address.sa.sa_family, 0, POOL_BYTES);
	if (!member->sock)
		return errno;
	fd = homa_fd(member->sock);
	if (homa_take_offers(member->sock, sizeof(struct header) + LONGEST_UNOFFERED) ||
	    homa_take_large(member->sock, SIZE_MAX) || bind(fd, &member->address.sa, size) ||
	    setsockopt(fd, IPPROTO_HOMA, SO_HOMA_SERVER, &on, sizeof(on)) ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &tick, sizeof(tick)) ||
	    getsockopt(fd, SOL_SOCKET, SO_SNDBUF, &send_memory, &int_size) ||
	    getsockname(fd, &member->address.sa, &size))
		return errno;

	/* Requests hold send memory until they are answered, and our own answers need some too. */
	member->copy_room = send_memory / 2;
	return 0;
}

/* The program's signals are for its own threads. */
static int start_thread(struct member *member)
{
	sigset_t all, theirs;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &theirs);
	error = pthread_create(&member->thread, NULL, progress_thread, member);
	pthread_sigmask(SIG_SETMASK, &theirs, NULL);
	if (!error)
		pthread_setname_np(member->thread, "homa-collective");
	return error;
}

struct member *member_open(const char *interface, struct homa_group *group)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct member *member = malloc(sizeof(*member));
	int error;

	if (!member)
		return NULL;
	*member = (struct member) {
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.rouse = PTHREAD_COND_INITIALIZER,
		.outbox = TAILQ_HEAD_INITIALIZER(member->outbox),
		.refused = TAILQ_HEAD_INITIALIZER(member->refused),
		.ticked_ms = now_ms(),
		.answers = TAILQ_HEAD_INITIALIZER(member->answers),
	};
	group->member = member;
	LIST_INSERT_HEAD(&member->groups, group, link);

	pthread_once(&once, watch_forks);
	pthread_mutex_lock(&members_lock);
	error = watch_error ?: choose_address(&member->address, interface) ?:
		open_socket(member) ?: start_thread(member);
	if (error)
		homa_close(member->sock);
	else
		LIST_INSERT_HEAD(&members, member, link);
	pthread_mutex_unlock(&members_lock);
	if (!error)
		return member;
	free(member);
	errno = error;
	return NULL;
}

void member_close(struct member *member)
{
	pthread_cond_signal(&member->rouse);
	pthread_join(member->thread, NULL);

	pthread_mutex_lock(&members_lock);
	LIST_REMOVE(member, link);
	homa_close(member->sock);
	pthread_mutex_unlock(&members_lock);
	outbox_free(member);
	free(member);
}

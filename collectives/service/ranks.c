// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include "cli.h"
#include "hello.h"
#include "messages.h"
#include "ranks.h"
#include "rows.h"
#include "seal.h"
#include "state_file.h"

/* Containers of many tenants may run as one user, so a user's limit is for each tenant. */
#define MOST_FOR_A_USER	512
#define MOST_SILENT	64	/* of a user, before their hello */
#define MOST_IN_ALL	4096
#define WARNING_GAP_MS	1000

/* Jobs that differ in any of this are strangers. */
struct identity {
	char tenant[HOMA_MAX_TENANT_NAME + 1];
	unsigned char job[16];
	uint32_t uid, size;	/* in the network's byte order */
};

struct rank {
	TAILQ_ENTRY(rank) node;
	int fd;			/* -1 once it has gone, if its @closer has not */
	uid_t uid;
	int number, size;	/* the size is 0 before its hello */
	char tenant[HOMA_MAX_TENANT_NAME + 1];
	char job[DIGEST_DIGITS + 1];
	char plan[DIGEST_DIGITS + 1];	/* that it was last sent */
	bool ipv4;
	bool ousted;
	bool has_closer;
	pthread_t closer;
};

static void ignore(int number)
{
}

/*
 * Whoever drops the last reference to a socket waits out its SO_LINGER, and a rank can leave us
 * with any socket, even unread in a connection. Signals cut that wait short.
 */
static void interrupt_waits(bool on)
{
	struct timeval tick = { 0, on ? 1000 : 0 };

	setitimer(ITIMER_REAL, &(struct itimerval) { tick, tick }, NULL);
}

/* An earlier agent's socket may be replaced, but not a live one, nor any other file. */
static bool remove_dead_socket(const struct sockaddr_un *address)
{
	int probe = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct stat status;

	if (!connect(probe, (const void *)address, sizeof(*address)) || errno == EAGAIN)
		errx(EXIT_FAILURE, "another agent is serving %s", address->sun_path);
	close(probe);
	return !lstat(address->sun_path, &status) && S_ISSOCK(status.st_mode) &&
	       !unlink(address->sun_path);
}

static int watch(struct ranks *ranks, int fd, struct rank *rank)
{
	return epoll_ctl(ranks->epoll, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event) { EPOLLIN, { .ptr = rank } });
}

static void allow_descriptors(rlim_t count)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur >= count)
		return;
	limit = (struct rlimit) { count, limit.rlim_max > count ? limit.rlim_max : count };
	if (setrlimit(RLIMIT_NOFILE, &limit))
		err(EXIT_FAILURE, "cannot raise the limit on open files to %ld", (long)count);
}

void ranks_open(struct ranks *ranks, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (!*path || strlen(path) >= sizeof(address.sun_path))
		errx(EXIT_USAGE, "the socket's path must have 1 to %zu bytes",
		     sizeof(address.sun_path) - 1);
	strcpy(address.sun_path, path);
	allow_descriptors(MOST_IN_ALL + 64);
	signal(SIGALRM, ignore);
	make_folders(path);
	*ranks = (struct ranks) {
		.epoll = epoll_create1(EPOLL_CLOEXEC),
		.door = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
		.inherited = remove_dead_socket(&address),
	};
	TAILQ_INIT(&ranks->list);
	if (bind(ranks->door, (void *)&address, sizeof(address)) || chmod(path, 0666) ||
	    listen(ranks->door, SOMAXCONN) || watch(ranks, ranks->door, NULL))
		err(EXIT_FAILURE, "cannot serve %s", path);
}

static void complain(struct ranks *ranks, uid_t uid, const char *why)
{
	if (now_ms() < ranks->warned + WARNING_GAP_MS)
		return;
	ranks->warned = now_ms();
	warnx("refused a rank of user %u: %s", uid, why);
}

static void forget(struct ranks *ranks, struct rank *rank)
{
	TAILQ_REMOVE(&ranks->list, rank, node);
	free(rank);
}

/* A real rank says hello at once, so the oldest of those that have not makes way. */
static bool make_room(struct ranks *ranks, uid_t uid)
{
	struct rank *rank, *next, *oldest = NULL;
	int all = 0, silent = 0, closing = 0;

	for (rank = TAILQ_FIRST(&ranks->list); rank; rank = next) {
		next = TAILQ_NEXT(rank, node);
		if (rank->has_closer && !pthread_tryjoin_np(rank->closer, NULL)) {
			forget(ranks, rank);
			continue;
		}
		all++;
		if (rank->uid != uid || rank->size)
			continue;
		if (rank->has_closer)
			closing++;
		else if (!rank->ousted && !silent++)
			oldest = rank;
	}
	if (oldest && silent >= MOST_SILENT) {
		shutdown(oldest->fd, SHUT_RDWR);
		oldest->ousted = true;
	}
	return all < MOST_IN_ALL && closing < MOST_FOR_A_USER;
}

static int count_fellows(const struct ranks *ranks, uid_t uid, const char *tenant)
{
	const struct rank *rank;
	int count = 0;

	TAILQ_FOREACH(rank, &ranks->list, node)
		count += rank->size && rank->uid == uid && !strcmp(rank->tenant, tenant);
	return count;
}

static void admit(struct ranks *ranks)
{
	/* cppcheck-suppress nullPointer */
	int fd = accept4(ranks->door, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct ucred peer = { .uid = -1 };
	socklen_t size = sizeof(peer);
	struct rank *rank;

	if (fd < 0)
		return;
	rank = allocate(1, sizeof(*rank));
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) ||
	    !make_room(ranks, peer.uid) || watch(ranks, fd, rank)) {
		complain(ranks, peer.uid, "there are too many connections");
		close(fd);
		free(rank);
		return;
	}
	rank->fd = fd;
	rank->uid = peer.uid;
	TAILQ_INSERT_TAIL(&ranks->list, rank, node);
}

static void enrol(struct rank *rank, const struct greeting *greeting)
{
	struct identity identity = { .uid = htonl(rank->uid), .size = htonl(greeting->hello.size) };

	memcpy(identity.tenant, greeting->tenant, sizeof(identity.tenant));
	memcpy(identity.job, greeting->hello.job, sizeof(identity.job));
	keyed_digest(&identity, sizeof(identity), rank->job);
	memcpy(rank->tenant, greeting->tenant, sizeof(rank->tenant));
	rank->ipv4 = greeting->ipv4;
	rank->number = greeting->hello.rank;
	rank->size = greeting->hello.size;
}

static bool take_hello(struct ranks *ranks, struct rank *rank)
{
	struct greeting greeting;
	bool spoke = read_hello(rank->fd, &greeting);

	rank->has_closer = greeting.has_closer;
	rank->closer = greeting.closer;
	if (!greeting.fault && count_fellows(ranks, rank->uid, greeting.tenant) >= MOST_FOR_A_USER)
		greeting.fault = "its user has too many ranks here";
	if (!greeting.fault)
		enrol(rank, &greeting);
	else if (spoke)
		complain(ranks, rank->uid, greeting.fault);
	return !greeting.fault;
}

/* After its hello, all that a rank can do is to leave. Returns whether it came or went. */
static bool serve(struct ranks *ranks, struct rank *rank)
{
	bool had_joined = rank->size;

	if (!had_joined && take_hello(ranks, rank))
		return true;
	close(rank->fd);
	rank->fd = -1;
	if (!rank->has_closer)
		forget(ranks, rank);
	return had_joined;
}

bool ranks_serve(struct ranks *ranks)
{
	struct epoll_event events[64];
	int count = epoll_wait(ranks->epoll, events, ARRAY_SIZE(events), 0);
	bool changed = false;

	if (count <= 0)
		return false;
	interrupt_waits(true);
	for (int i = 0; i < count; i++) {
		if (events[i].data.ptr)
			changed |= serve(ranks, events[i].data.ptr);
		else
			admit(ranks);
	}
	interrupt_waits(false);
	return changed;
}

void ranks_list(const struct ranks *ranks, bool udp, json_object *rows)
{
	const struct rank *rank;

	TAILQ_FOREACH(rank, &ranks->list, node) {
		json_object *row;

		if (!rank->size)
			continue;
		row = add_row(rows);
		set_text(row, "job", rank->job);
		set_text(row, "tenant", rank->tenant);
		set_number(row, "uid", rank->uid);
		set_number(row, "size", rank->size);
		set_number(row, "rank", rank->number);
		if (rank->ipv4 && !udp)
			set_number(row, "pathless", 1);
	}
}

/* One that has no room for its plan is cut off, and gets the latest when it comes back. */
static void deliver(struct rank *rank, json_object *row)
{
	struct steering_plan message = { .version = STEERING_VERSION };

	if (!get_plan(row, &message.plan, rank->size))
		return;
	snprintf(rank->plan, sizeof(rank->plan), "%s", get_text(row, "digest") ?: "");
	if (send(rank->fd, &message, steering_plan_size(rank->size), MSG_NOSIGNAL) < 0)
		shutdown(rank->fd, SHUT_RDWR);
}

void ranks_deliver(struct ranks *ranks, json_object *plans)
{
	json_object *by_job = index_rows(plans, "job");
	struct rank *rank;

	TAILQ_FOREACH(rank, &ranks->list, node) {
		json_object *row = rank->size ? get(by_job, rank->job) : NULL;

		if (row && !text_is(row, "digest", rank->plan))
			deliver(rank, row);
	}
	json_object_put(by_job);
}

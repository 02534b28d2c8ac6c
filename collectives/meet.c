// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Gathers the ranks' names for programs that have no launcher to do so. Each rank calls rank 0,
 * which answers once it has heard from all. This uses a socket of its own.
 */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "member.h"
#include "progress.h"
#include "verdict.h"

#define RETRY_MS	20

/* Rank 0 times out first, since only it can tell who is missing. */
#define GRACE_MS	1000

struct greeting {
	uint32_t rank, size;
	struct homa_name name;
};

/* The answer has the names only if there is no verdict. */
struct meeting {
	struct homa_socket *sock;
	int64_t deadline_ms;
	int size;
	struct verdict verdict;
	struct homa_name names[];
};

struct guest {
	uint64_t id;
	union homa_addr address;
};

static int ms_left(int64_t deadline_ms)
{
	return deadline_ms == NEVER ? -1 : MIN(MAX(deadline_ms - now_ms(), 0), INT_MAX);
}

static void answer(struct meeting *meeting, const struct guest *guest)
{
	struct iovec iov[] = {
		{ &meeting->verdict, sizeof(meeting->verdict) },
		{ meeting->names, meeting->size * sizeof(struct homa_name) },
	};
	struct homa_msg request = { .id = guest->id, .peer = guest->address };

	if (guest->id)
		TEMP_FAILURE_RETRY(homa_reply(meeting->sock, &request, iov,
					      meeting->verdict.cause ? 1 : 2, 0));
}

/* Returns whether a rank has come. */
static bool admit(struct meeting *meeting, struct guest *guests, const struct homa_msg *msg)
{
	struct guest guest = { msg->id, msg->peer };
	struct greeting greeting;

	if (msg->length != sizeof(greeting)) {
		homa_refuse(meeting->sock, msg);
		return false;
	}
	homa_copy(msg, 0, &greeting, sizeof(greeting));
	if (greeting.size != (uint32_t)meeting->size || !greeting.rank ||
	    greeting.rank >= greeting.size || guests[greeting.rank].id) {
		meeting->verdict = (struct verdict) { .cause = CAUSE_CLAIM, .rank = greeting.rank };
		answer(meeting, &guest);
		return false;
	}
	guests[greeting.rank] = guest;
	meeting->names[greeting.rank] = greeting.name;
	return true;
}

static int host(struct meeting *meeting)
{
	struct pollfd input = { .fd = homa_fd(meeting->sock), .events = POLLIN };
	struct guest *guests = calloc(meeting->size, sizeof(*guests));
	struct homa_msg msg = {};
	int come = 1, missing = 1;

	if (!guests)
		return ENOMEM;
	while (come < meeting->size && !meeting->verdict.cause && ms_left(meeting->deadline_ms)) {
		if (homa_recv(meeting->sock, &msg, MSG_DONTWAIT))
			poll(&input, 1, ms_left(meeting->deadline_ms));
		else
			come += admit(meeting, guests, &msg);
	}
	if (come < meeting->size && !meeting->verdict.cause) {
		while (guests[missing].id)
			missing++;
		meeting->verdict = (struct verdict) { .cause = CAUSE_UNMET, .rank = missing };
	}
	for (int rank = 1; rank < meeting->size; rank++)
		answer(meeting, &guests[rank]);
	free(guests);
	return 0;
}

/* Rank 0 may not be listening yet, or may be ending an earlier meeting. */
static int visit(struct meeting *meeting, const struct sockaddr *root, int rank)
{
	struct greeting greeting = { rank, meeting->size, meeting->names[rank] };
	size_t names = meeting->size * sizeof(struct homa_name);
	int64_t limit = deadline_after(meeting->deadline_ms, GRACE_MS);
	struct homa_msg msg = {};

	while (homa_call(meeting->sock, root, &(struct iovec) { &greeting, sizeof(greeting) }, 1,
			 &msg, ms_left(limit))) {
		bool early = errno == ENOTCONN || errno == ECONNRESET;

		if (!ms_left(meeting->deadline_ms))
			meeting->verdict.cause = CAUSE_UNMET;
		else if (!early)
			meeting->verdict = (struct verdict) { CAUSE_GONE, 0, rank, .error = errno };
		if (meeting->verdict.cause)
			return 0;
		poll(NULL, 0, RETRY_MS);
	}
	homa_copy(&msg, 0, &meeting->verdict, sizeof(meeting->verdict));
	if (!meeting->verdict.cause &&
	    homa_copy(&msg, sizeof(meeting->verdict), meeting->names, names) != names)
		meeting->verdict = (struct verdict) { .cause = CAUSE_FOREIGN };
	return 0;
}

/* Returns 0 or an errno. */
static int attend(struct meeting *meeting, const struct sockaddr *root, int rank)
{
	uint16_t port = ntohs(((const struct sockaddr_in *)root)->sin_port);
	int error;

	if (!port || port >= HOMA_MIN_DEFAULT_PORT)
		return EINVAL;
	meeting->sock = homa_open(root->sa_family, rank ? 0 : port, 0);
	if (!meeting->sock)
		return errno;
	error = rank ? visit(meeting, root, rank) : host(meeting);
	homa_close(meeting->sock);
	return error;
}

int homa_group_meet(struct homa_group *group, const struct sockaddr *root, int rank, int size)
{
	struct member *member = group->member;
	struct meeting *meeting;
	int64_t deadline;
	int error;

	if (member_lock(member))
		return -1;
	deadline = deadline_after(now_ms(), group->timeout_ms);
	error = !root || rank < 0 || rank >= size || size > HOMA_MAX_RANKS ? EINVAL : 0;
	if (member_unlock(member, group->size ? EISCONN : error))
		return -1;
	meeting = calloc(1, sizeof(*meeting) + size * sizeof(struct homa_name));
	if (!meeting)
		return -1;
	meeting->deadline_ms = deadline;
	meeting->size = size;
	homa_group_name(group, &meeting->names[rank]);
	error = attend(meeting, root, rank);
	if (!error && !meeting->verdict.cause && homa_group_join(group, meeting->names, size) < 0)
		error = errno;

	member_lock(member);
	if (meeting->verdict.cause) {
		verdict_adopt(group, &meeting->verdict);
		progress_settle(member);
		error = verdict_errno(group);
	}
	free(meeting);
	return member_unlock(member, error);
}

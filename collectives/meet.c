// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Gathers the ranks' names for programs that have no launcher to do so. Each rank calls rank 0,
 * which answers once it has heard from all. This uses a socket of its own.
 */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "member.h"
#include "progress.h"
#include "verdict.h"

#define RETRY_MS	20

/* Only rank 0 can tell who is missing, so a guest gives it time to say. */
#define GRACE_MS	1000

struct greeting {
	uint32_t rank, size;
	int64_t patience_ms;	/* negative for no limit */
	struct homa_name name;
};

/* The answer has the names only if there is no verdict. */
struct meeting {
	struct homa_group *group;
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

/* Takes the next message, or returns false at @deadline_ms or if the group is aborted. */
static bool receive(struct meeting *meeting, struct homa_msg *msg, int64_t deadline_ms)
{
	struct pollfd input = { .fd = homa_fd(meeting->sock), .events = POLLIN };

	while (now_ms() < deadline_ms && !homa_group_error(meeting->group, NULL)) {
		if (!homa_recv(meeting->sock, msg, MSG_DONTWAIT) || msg->id)
			return true;
		poll(&input, 1, TICK_MS);
	}
	return false;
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

/* A guest whose call has failed comes again with the same name. */
static bool is_welcome(const struct meeting *meeting, const struct guest *guests,
		       const struct greeting *greeting)
{
	if (greeting->size != (uint32_t)meeting->size || !greeting->rank ||
	    greeting->rank >= greeting->size)
		return false;
	return !guests[greeting->rank].id ||
	       !memcmp(&meeting->names[greeting->rank], &greeting->name, sizeof(greeting->name));
}

static void admit(struct meeting *meeting, struct guest *guests, const struct homa_msg *msg)
{
	struct guest guest = { msg->id, msg->peer };
	struct greeting greeting;

	if (msg->length != sizeof(greeting)) {
		homa_refuse(meeting->sock, msg);
		return;
	}
	homa_copy(msg, 0, &greeting, sizeof(greeting));
	if (!is_welcome(meeting, guests, &greeting)) {
		meeting->verdict = (struct verdict) { .cause = CAUSE_CLAIM, .rank = greeting.rank };
		answer(meeting, &guest);
		return;
	}
	guests[greeting.rank] = guest;
	meeting->names[greeting.rank] = greeting.name;
	meeting->deadline_ms = MIN(meeting->deadline_ms,
				   deadline_after(now_ms(), greeting.patience_ms));
}

static int host(struct meeting *meeting)
{
	struct guest *guests = calloc(meeting->size, sizeof(*guests));
	struct homa_msg msg = {};
	int missing = 1;

	if (!guests)
		return ENOMEM;
	while (missing < meeting->size && !meeting->verdict.cause) {
		if (guests[missing].id)
			missing++;
		else if (receive(meeting, &msg, meeting->deadline_ms))
			admit(meeting, guests, &msg);
		else if (homa_group_error(meeting->group, NULL))
			meeting->verdict.cause = CAUSE_ABORTED;
		else
			meeting->verdict = (struct verdict) { CAUSE_UNMET, .rank = missing };
	}
	for (int rank = 1; rank < meeting->size; rank++)
		answer(meeting, &guests[rank]);
	free(guests);
	return 0;
}

/* Returns an errno, or 0 with the answer in @msg. */
static int greet(struct meeting *meeting, const struct sockaddr *root, int rank,
		 struct homa_msg *msg)
{
	struct greeting greeting = { rank, meeting->size, -1, meeting->names[rank] };

	if (meeting->deadline_ms != NEVER)
		greeting.patience_ms = MAX(meeting->deadline_ms - now_ms(), 0);
	if (homa_send(meeting->sock, root, &(struct iovec) { &greeting, sizeof(greeting) }, 1, 0,
		      NULL, 0))
		return errno;
	if (!receive(meeting, msg, deadline_after(meeting->deadline_ms, GRACE_MS)))
		return ETIME;
	return msg->error;
}

/* Rank 0 may not be listening yet, and its container or its module may not be there. */
static int visit(struct meeting *meeting, const struct sockaddr *root, int rank)
{
	size_t names = meeting->size * sizeof(struct homa_name);
	struct homa_msg msg = {};
	int error;

	while ((error = greet(meeting, root, rank, &msg))) {
		if (now_ms() >= meeting->deadline_ms || homa_group_error(meeting->group, NULL)) {
			meeting->verdict = (struct verdict) { CAUSE_UNMET, .error = error };
			return 0;
		}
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

	/* This frees the port even if a child has inherited the socket. */
	shutdown(homa_fd(meeting->sock), SHUT_RDWR);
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
	meeting->group = group;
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

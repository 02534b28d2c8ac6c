// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Agents deliver a plan to the ranks at different times. So in each collective a rank proposes
 * the newest that it has, and withdraws that on hearing of any other. It hears from all, so all
 * end with one proposal or with none, and switch together.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "plan.h"
#include "steer.h"
#include "steering.h"
#include "verdict.h"

#define RETRY_MS	1000

/* This is FNV-1a. */
static uint64_t hash(const void *data, size_t bytes)
{
	uint64_t value = 0xcbf29ce484222325;

	for (const unsigned char *byte = data; bytes--; byte++)
		value = (value ^ *byte) * 0x100000001b3;
	return value;
}

static size_t plan_bytes(int size)
{
	return offsetof(struct homa_plan, order) + size * sizeof(uint16_t);
}

uint64_t steer_hash(const struct homa_plan *plan, int size)
{
	return hash(plan, plan_bytes(size)) ?: 1;
}

static void know(struct known_plan *known, const struct homa_plan *plan, int size)
{
	memcpy(&known->plan, plan, plan_bytes(size));
	known->hash = steer_hash(plan, size);
}

void steer_fix(struct homa_group *group, const struct homa_plan *plan)
{
	group->plan_is_fixed = plan;
	if (plan) {
		know(&group->plan, plan, group->size);
	} else {
		plan_default(&group->plan.plan, group->size);
		group->plan.hash = 0;
	}
}

void steer_decide(struct homa_group *group)
{
	if (group->proposal && group->proposal != group->plan.hash)
		group->plan = group->proposed;
}

static void hang_up(struct homa_group *group)
{
	if (group->agent_fd >= 0)
		close(group->agent_fd);
	group->agent_fd = -1;
}

/*
 * The agent learns our tenant from a socket that we pass, and not from our word. Our working one
 * would outlive us in the queue of an agent that is stuck, and hide our death.
 */
static bool say_hello(const struct homa_group *group)
{
	struct steering_hello hello = { STEERING_VERSION, group->rank, group->size, {} };
	union {
		char bytes[CMSG_SPACE(sizeof(int))];
		struct cmsghdr header;
	} control = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = {
		.msg_iov = &(struct iovec) { &hello, sizeof(hello) },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	int fd = socket(group->member->address.sa.sa_family, SOCK_DGRAM | SOCK_CLOEXEC,
			IPPROTO_HOMA);
	bool sent;

	if (fd < 0)
		return false;
	memcpy(hello.job, group->job, sizeof(hello.job));
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	sent = sendmsg(group->agent_fd, &message, MSG_NOSIGNAL) >= 0;
	close(fd);
	return sent;
}

static void call_agent(struct homa_group *group, int64_t now)
{
	group->agent_tried_ms = now;
	group->agent_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (group->agent_fd >= 0 &&
	    (connect(group->agent_fd, (struct sockaddr *)&group->agent, sizeof(group->agent)) ||
	     !say_hello(group)))
		hang_up(group);
}

/* Takes a bounded number of plans, since the lock is held. */
static void hear_agent(struct homa_group *group)
{
	struct steering_plan message;

	for (int i = 0; i < BATCH && group->agent_fd >= 0; i++) {
		ssize_t length = recv(group->agent_fd, &message, sizeof(message), MSG_TRUNC);

		if (length < 0 && errno == EAGAIN)
			return;
		if (length == (ssize_t)steering_plan_size(group->size) &&
		    message.version == STEERING_VERSION &&
		    plan_is_valid(&message.plan, group->size))
			know(&group->advised, &message.plan, group->size);
		else
			hang_up(group);
	}
}

void steer_propose(struct homa_group *group)
{
	hear_agent(group);
	if (group->proposed.hash != group->advised.hash)
		group->proposed = group->advised;
	group->proposal = group->plan_is_fixed ? 0 : group->proposed.hash;
}

void steer_tick(struct homa_group *group, int64_t now)
{
	hear_agent(group);
	if (group->agent_fd < 0 && *group->agent.sun_path &&
	    now >= group->agent_tried_ms + RETRY_MS)
		call_agent(group, now);
}

/* The keys are random, so each half of the job's name is too, and it gives none of them away. */
void steer_start(struct homa_group *group, const struct homa_name *names)
{
	const char *path = secure_getenv("HOMA_AGENT") ?: STEERING_PATH;
	uint64_t job[2] = { hash(names, group->size * sizeof(*names)) };

	steer_fix(group, NULL);
	if (group->size < 2 || !*path || has_failed(group))
		return;
	for (int rank = 0; rank < group->size; rank++)
		job[1] ^= group->peers[rank].key;
	memcpy(group->job, job, sizeof(job));
	group->agent.sun_family = AF_UNIX;
	snprintf(group->agent.sun_path, sizeof(group->agent.sun_path), "%s", path);
	call_agent(group, now_ms());
}

void steer_stop(struct homa_group *group)
{
	*group->agent.sun_path = '\0';
	hang_up(group);
}

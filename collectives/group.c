// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A group's life, from its opening to its close. */
#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "inbox.h"
#include "member.h"
#include "outbox.h"
#include "progress.h"
#include "steer.h"
#include "verdict.h"

#define DEFAULT_TIMEOUT_MS	600000

static_assert(sizeof(struct wire_name) == sizeof(struct homa_name), "one is the other");

static int add_sibling(struct member *member, struct homa_group *group)
{
	if (member_lock(member))
		return -1;
	group->member = member;
	LIST_INSERT_HEAD(&member->groups, group, link);
	return member_unlock(member, 0);
}

struct homa_group *homa_group_open(const char *interface, struct homa_group *sibling, int flags)
{
	struct homa_group *group;

	if (flags & ~HOMA_GROUP_CONFIRM) {
		errno = EINVAL;
		return NULL;
	}
	group = calloc(1, sizeof(*group));
	if (!group)
		return NULL;
	group->confirms = flags & HOMA_GROUP_CONFIRM;
	group->timeout_ms = DEFAULT_TIMEOUT_MS;
	group->rank = WIRE_UNJOINED;
	group->agent_fd = -1;
	TAILQ_INIT(&group->premature);
	TAILQ_INIT(&group->collectives);
	TAILQ_INIT(&group->pairs);
	TAILQ_INIT(&group->ended);
	TAILQ_INIT(&group->ready);
	TAILQ_INIT(&group->idle);
	for (int i = 0; i < LANES; i++)
		TAILQ_INSERT_TAIL(&group->idle, &group->lanes[i], link);
	TAILQ_INIT(&group->notes);
	TAILQ_INIT(&group->open_receives);
	TAILQ_INIT(&group->letters);
	TAILQ_INIT(&group->landing);
	if (getentropy(&group->key, sizeof(group->key)) ||
	    (sibling ? add_sibling(sibling->member, group) : !member_open(interface, group))) {
		free(group);
		return NULL;
	}
	return group;
}

void homa_group_name(const struct homa_group *group, struct homa_name *name)
{
	const union homa_addr *address = &group->member->address;
	struct wire_name own = {
		.version = WIRE_VERSION,
		.family = address->sa.sa_family,
		.port = address->in4.sin_port,
		.key = group->key,
	};

	if (own.family == AF_INET)
		memcpy(&own.address, &address->in4.sin_addr, sizeof(struct in_addr));
	else
		own.address = address->in6.sin6_addr;
	memcpy(name, &own, sizeof(own));
}

static void read_name(struct homa_group *group, int rank, const struct homa_name *bytes)
{
	struct verdict fault = { .rank = rank, .witness = group->rank };
	struct peer *peer = &group->peers[rank];
	struct wire_name name;

	memcpy(&name, bytes, sizeof(name));
	peer->key = name.key;
	peer->address.in4.sin_family = name.family;
	peer->address.in4.sin_port = name.port;
	if (name.family == AF_INET)
		memcpy(&peer->address.in4.sin_addr, &name.address, sizeof(struct in_addr));
	else
		peer->address.in6.sin6_addr = name.address;
	TAILQ_INIT(&peer->slots);
	TAILQ_INIT(&peer->early);
	TAILQ_INIT(&peer->announced);
	TAILQ_INIT(&peer->receives);
	TAILQ_INIT(&peer->overtakers);
	TAILQ_INIT(&peer->unclaimed);

	/* Every rank sees these for itself. */
	if (name.version != WIRE_VERSION)
		fault.cause = CAUSE_FOREIGN;
	else if (name.family != group->member->address.sa.sa_family)
		fault.cause = CAUSE_FAMILY;
	if (fault.cause)
		verdict_adopt(group, &fault);
}

/* Returns -1 unless our name is there just once. */
static int find_rank(const struct homa_group *group, const struct homa_name *names, int size)
{
	struct homa_name own;
	int found = 0, rank = -1;

	homa_group_name(group, &own);
	for (int i = 0; i < size; i++) {
		if (!memcmp(&names[i], &own, sizeof(own))) {
			found++;
			rank = i;
		}
	}
	return found == 1 ? rank : -1;
}

int homa_group_join(struct homa_group *group, const struct homa_name *names, int size)
{
	int rank = names && size <= HOMA_MAX_RANKS ? find_rank(group, names, size) : -1;
	struct member *member = group->member;

	if (member_lock(member))
		return -1;
	if (group->size || rank < 0)
		return member_unlock(member, group->size ? EISCONN : EINVAL);
	group->peers = calloc(size, sizeof(*group->peers));
	if (!group->peers)
		return member_unlock(member, ENOMEM);
	group->rank = rank;
	group->size = size;
	for (int i = 0; i < size; i++)
		read_name(group, i, &names[i]);
	steer_start(group, names);
	inbox_joined(group);
	progress_settle(member);
	return member_unlock(member, verdict_errno(group)) ?: rank;
}

void homa_group_set_timeout(struct homa_group *group, int64_t timeout_ms)
{
	if (member_lock(group->member))
		return;
	group->timeout_ms = timeout_ms;
	member_unlock(group->member, 0);
}

void homa_group_abort(struct homa_group *group)
{
	if (member_lock(group->member))
		return;
	verdict_blame(group, group->rank, CAUSE_ABORTED);
	progress_settle(group->member);
	member_unlock(group->member, 0);
}

const char *homa_group_error(struct homa_group *group, int *rank)
{
	bool failed;

	if (member_lock(group->member))
		return NULL;
	failed = has_failed(group);
	if (failed && rank)
		*rank = group->verdict.rank == WIRE_UNJOINED ? -1 : group->verdict.rank;
	member_unlock(group->member, 0);
	return failed ? group->error : NULL;
}

int homa_group_get_plan(struct homa_group *group, struct homa_plan *plan)
{
	if (member_lock(group->member))
		return -1;
	*plan = group->plan.plan;
	return member_unlock(group->member, group->size ? 0 : ENOTCONN);
}

static bool has_no_work(const void *arg)
{
	const struct homa_group *group = arg;

	return TAILQ_EMPTY(&group->collectives) && TAILQ_EMPTY(&group->pairs);
}

static bool is_quiet(const void *arg)
{
	const struct homa_group *group = arg;

	return TAILQ_EMPTY(&group->letters) && TAILQ_EMPTY(&group->landing);
}

static bool is_judged(const void *arg)
{
	const struct homa_group *group = arg;

	return !group->suspicion.cause || has_failed(group);
}

static bool has_answered(const void *arg)
{
	const struct member *member = arg;

	return TAILQ_EMPTY(&member->answers);
}

/* Returns an errno if the group has failed. */
static int drain(struct homa_group *group)
{
	struct member *member = group->member;
	int64_t deadline;
	int error;

	progress_until(member, has_no_work, group, NEVER);
	deadline = deadline_after(now_ms(), group->timeout_ms);
	outbox_cancel(group, WIRE_PROBE);
	if (!progress_until(member, is_quiet, group, deadline) && !has_failed(group))
		verdict_blame(group, TAILQ_FIRST(&group->letters)->peer, CAUSE_SILENT);
	progress_until(member, is_judged, group, NEVER);
	error = verdict_errno(group);

	/* This lets go of all that the group still holds. */
	verdict_adopt(group, &(struct verdict) { .cause = CAUSE_CLOSED });
	progress_settle(member);
	progress_until(member, is_quiet, group, NEVER);
	progress_until(member, has_answered, member, deadline);
	return error;
}

int homa_group_close(struct homa_group *group)
{
	struct member *member = group ? group->member : NULL;
	struct homa_work *work;
	int error;
	bool last;

	/* In a forked child the parent's threads may have been using any of this. */
	if (!group || member_lock(member))
		return 0;
	member->closers++;
	error = drain(group);
	member->closers--;
	LIST_REMOVE(group, link);
	last = LIST_EMPTY(&member->groups);
	member_unlock(member, 0);
	if (last)
		member_close(member);

	while ((work = TAILQ_FIRST(&group->ended))) {
		TAILQ_REMOVE(&group->ended, work, link);
		free(work);
	}
	for (int i = 0; i < LANES; i++)
		script_free(&group->lanes[i].script);
	free(group->peers);
	free(group);
	errno = error;
	return error ? -1 : 0;
}

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A member is a process's socket and thread, which its groups share. Its lock covers everything
 * here, unless noted. Nothing under the lock waits for the network.
 */
#ifndef COLLECTIVES_STATE_H
#define COLLECTIVES_STATE_H

#include <pthread.h>
#include <sys/queue.h>
#include <sys/un.h>
#include <time.h>

#include "homa.h"
#include "schedule.h"
#include "wire.h"

/* Slices of a collective that run at once. */
#define LANES		8

/* Messages that are read or sent in one system call. */
#define BATCH		16

/* Beyond so many messages to a peer, a collective waits until they have been used. */
#define MOST_AHEAD	32

/* Sends to one rank that may be unfinished. */
#define MOST_SENDS	4096

/* Timeouts and the agent are looked at this often. */
#define TICK_MS		20

#define NEVER		INT64_MAX

LIST_HEAD(members, member);
LIST_HEAD(groups, homa_group);
TAILQ_HEAD(works, homa_work);
TAILQ_HEAD(lanes, lane);
TAILQ_HEAD(letters, letter);
TAILQ_HEAD(arrivals, arrival);
TAILQ_HEAD(slots, slot);
TAILQ_HEAD(notes, note);
TAILQ_HEAD(answers, answer);

/* Something that waits for transfers. One that fails is never counted as done. */
struct lane {
	TAILQ_ENTRY(lane) link;		/* in its group's @ready or @idle */
	struct homa_work *work;
	unsigned int pending;

	/* For a collective */
	uint32_t slice;
	size_t next_step;
	bool fresh;
	struct script script;
};

/* A call. It is freed by the program, or else with its group. */
struct homa_work {
	TAILQ_ENTRY(homa_work) link;	/* in its group's @collectives, @pairs or @ended */
	TAILQ_ENTRY(homa_work) unmatched;	/* while a send or a receive is */
	struct homa_group *group;
	struct call call;
	int64_t timeout_ms;
	int64_t began_ms;
	bool ended;
	bool failed;

	/* For a send or a receive */
	struct lane lane;
	int peer;
	uint32_t tag;
	uint64_t number;		/* among the sends to its peer, or all receives */

	uint64_t arguments[];		/* what @call points to, if that had to be copied */
};

/* An announcement or a clearance, which has been answered. */
struct note {
	TAILQ_ENTRY(note) link;
	struct header header;
	char data[];
};

struct peer {
	union homa_addr address;
	uint64_t key;
	bool reached;			/* it has answered us */

	unsigned int unanswered;	/* of our DATA */
	struct slots slots;		/* for its DATA and payloads */
	struct arrivals early;		/* DATA that has no slot yet */
	unsigned int held;		/* so many */

	unsigned int sends;		/* of ours, that are unfinished */
	uint64_t last_send;		/* its number */
	struct works announced;		/* those that it has not cleared */

	struct works receives;		/* of ours, that nothing has matched */
	struct notes overtakers;	/* its sends that came before an earlier one, in order */
	uint64_t last_arrived;		/* with all before it */
	struct notes unclaimed;		/* those that no receive has asked for */
	unsigned int notes;		/* in those two lists */

	int64_t probed_ms;
	bool probing;			/* that probe has no outcome yet */
	int64_t asked_ms;		/* when the last that has one was sent; it gave: */
	int probe_error;
	uint64_t begun;			/* collectives */
};

struct known_plan {
	uint64_t hash;			/* 0: there is none */
	struct homa_plan plan;
};

struct homa_group {
	LIST_ENTRY(homa_group) link;
	struct member *member;		/* these two never change */
	uint64_t key;
	bool confirms;
	int64_t timeout_ms;

	int rank, size;			/* WIRE_UNJOINED and 0 at first */
	struct peer *peers;
	struct arrivals premature;	/* that came before it joined */
	unsigned int premature_count;	/* with its notes */

	struct works collectives;	/* in order; only the first runs */
	struct works pairs;
	struct works ended;
	struct lanes ready;		/* those with nothing pending */

	/* The collective that runs */
	bool running;
	uint64_t begun;			/* counts it too, so this is its number */
	uint64_t proposal;
	struct schedule schedule;
	uint32_t next_slice;
	struct lanes idle;
	unsigned int busy_lanes;
	unsigned int fresh_lanes;	/* of those, in their first turn */
	struct lane lanes[LANES];

	struct notes notes;		/* that pair.c has yet to see */
	struct works open_receives;	/* from any rank */
	uint64_t last_receive;		/* its number */
	int last_claimed;		/* the rank that one of those looked at last */
	int last_watched;		/* likewise, for watch.c */

	/* The kernel may hold the program's buffers for these. */
	struct letters letters;
	struct arrivals landing;

	struct verdict suspicion;	/* becomes the verdict, unless a peer sends a better one */
	int64_t suspected_ms;
	int64_t overslept_ms;		/* when we woke, if no collective has run since */
	struct verdict verdict;
	bool verdict_is_news;		/* to the peers */
	bool wound_up;
	char error[400];

	struct known_plan plan;
	struct known_plan proposed;	/* by us, in the collective that runs */
	struct known_plan advised;	/* by the agent */
	bool plan_is_fixed;
	int agent_fd;
	int64_t agent_tried_ms;
	struct sockaddr_un agent;	/* with no path if there is to be none */
	unsigned char job[16];
};

struct member {
	LIST_ENTRY(member) link;	/* the process's list has its own lock */
	struct homa_socket *sock;	/* these two never change */
	union homa_addr address;
	bool inherited;			/* through fork(); read with no lock */

	pthread_mutex_t lock;
	pthread_cond_t changed;		/* for the program's threads */
	pthread_cond_t rouse;		/* for ours */
	pthread_t thread;
	struct groups groups;		/* the thread ends with the last */
	unsigned int unfinished;	/* works */
	unsigned int closers;		/* threads that wait for more than a work's end */
	int64_t ticked_ms;

	struct letters outbox;		/* that the kernel has yet to take */
	struct letters refused;		/* that it could not take, until the next tick */
	struct answers answers;
	size_t copy_room;		/* send memory that letters may still take */

	bool driven;			/* one thread reads the socket, and it alone uses @in */
	struct homa_msg in[BATCH];
};

static inline int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
}

static inline int64_t deadline_after(int64_t start_ms, int64_t timeout_ms)
{
	return timeout_ms < 0 || timeout_ms > NEVER - start_ms ? NEVER : start_ms + timeout_ms;
}

static inline struct timespec timespec_of(int64_t ms)
{
	return (struct timespec) { ms / 1000, ms % 1000 * 1000000 };
}

static inline void lane_done(struct lane *lane)
{
	if (!--lane->pending)
		TAILQ_INSERT_TAIL(&lane->work->group->ready, lane, link);
}

#endif /* COLLECTIVES_STATE_H */

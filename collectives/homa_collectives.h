/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Collective operations over Homa; see homa_collectives(3).
 *
 * Calls that can fail return -1 (or NULL) and set errno. Any thread may use a group, but all
 * ranks must begin its collectives in one order, and they run in that order.
 */
#ifndef HOMA_COLLECTIVES_H
#define HOMA_COLLECTIVES_H

#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/uio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HOMA_MAX_RANKS	4096
#define HOMA_ANY_RANK	(-1)

struct homa_group;
struct homa_work;

enum homa_type {
	HOMA_INT8, HOMA_UINT8, HOMA_INT16, HOMA_UINT16,
	HOMA_INT32, HOMA_UINT32, HOMA_INT64, HOMA_UINT64,
	HOMA_FLOAT16, HOMA_BFLOAT16, HOMA_FLOAT32, HOMA_FLOAT64,
};

/* The last three are for integers only. */
enum homa_op {
	HOMA_SUM, HOMA_PRODUCT, HOMA_MIN, HOMA_MAX, HOMA_AVERAGE, HOMA_AND, HOMA_OR, HOMA_XOR,
};

/* How the other ranks reach one. It is a secret: whoever knows it can send to that rank. */
struct homa_name {
	unsigned char bytes[32];
};

/* A call ends only when its messages have been received, so the process may end at any time. */
#define HOMA_GROUP_CONFIRM	1

/*
 * Makes this rank's end of a group. It shares the socket and thread of @sibling, or if that is
 * NULL, has its own on @interface: a device's name or an address. NULL there means $HOMA_IFACE,
 * or else the fastest network.
 */
struct homa_group *homa_group_open(const char *interface, struct homa_group *sibling, int flags);

void homa_group_name(const struct homa_group *group, struct homa_name *name);

/* Takes every rank's name, which you have gathered by any means. Returns our rank at once. */
int homa_group_join(struct homa_group *group, const struct homa_name *names, int size);

/* Gathers the names through rank 0, which listens at @root's port meanwhile, and joins. */
int homa_group_meet(struct homa_group *group, const struct sockaddr *root, int rank, int size);

/* Limits each call that is made from now on. The default is 10 minutes; negative is no limit. */
void homa_group_set_timeout(struct homa_group *group, int64_t timeout_ms);

/* Fails the group, on every rank. */
void homa_group_abort(struct homa_group *group);

/*
 * Says why the group has failed, or returns NULL. The text lasts until the group is closed.
 * @rank, which may be NULL, gets the rank at fault.
 */
const char *homa_group_error(struct homa_group *group, int *rank);

/*
 * Waits for the group's work, frees what is left of that, and frees the group. No other thread
 * may be using either. Fails if the group has.
 */
int homa_group_close(struct homa_group *group);

/*
 * Below, a NULL @work makes the call wait for its end. Otherwise it returns at once, and the
 * buffers are the library's until *@work has ended. Counts and bytes are for one rank. Buffers
 * may overlap only if they are the same, or if one is this rank's own part of the other.
 */
int homa_all_reduce(struct homa_group *group, const void *in, void *out, size_t count,
		    enum homa_type type, enum homa_op op, struct homa_work **work);
int homa_reduce_scatter(struct homa_group *group, const void *in, void *out, size_t count,
			enum homa_type type, enum homa_op op, struct homa_work **work);
int homa_all_gather(struct homa_group *group, const void *in, void *out, size_t bytes,
		    struct homa_work **work);
int homa_broadcast(struct homa_group *group, void *data, size_t bytes, int root,
		   struct homa_work **work);
int homa_barrier(struct homa_group *group, struct homa_work **work);

/* Only the root's @out is used. */
int homa_reduce(struct homa_group *group, const void *in, void *out, size_t count,
		enum homa_type type, enum homa_op op, int root, struct homa_work **work);
int homa_gather(struct homa_group *group, const void *in, void *out, size_t bytes, int root,
		struct homa_work **work);

/* Only the root's @in is used. */
int homa_scatter(struct homa_group *group, const void *in, void *out, size_t bytes, int root,
		 struct homa_work **work);

/* These two take no overlap. The arrays have an entry for each rank, and are copied. */
int homa_all_to_all(struct homa_group *group, const void *in, void *out, size_t bytes,
		    struct homa_work **work);
int homa_all_to_all_uneven(struct homa_group *group, const struct iovec *in,
			   const struct iovec *out, struct homa_work **work);

/*
 * Between two ranks, beside any collectives. A receive takes the earliest send with its tag,
 * which must have its length. A send ends when it has been received. @from may be HOMA_ANY_RANK.
 * The receive returns the sender's rank if it waits.
 */
int homa_send_to(struct homa_group *group, const void *data, size_t bytes, int to, uint32_t tag,
		 struct homa_work **work);
int homa_receive_from(struct homa_group *group, void *data, size_t bytes, int from, uint32_t tag,
		      struct homa_work **work);

/*
 * Returns what the call would have, had it waited. Fails with EINPROGRESS, and changes nothing,
 * if @timeout_ms passes first; negative is no limit. Several threads may wait, and more than once.
 */
int homa_work_wait(struct homa_work *work, int64_t timeout_ms);

/* Waits for the end of @work if need be. */
void homa_work_free(struct homa_work *work);

enum homa_algorithm {
	HOMA_EXCHANGE,		/* each rank sends everything to every other */
	HOMA_DIRECT,		/* each sends every other its part, then its own result */
	HOMA_TREE,
	HOMA_RING,
	HOMA_TWO_LEVEL,		/* rings within each @width ranks of the order, and across those */
};

#define HOMA_PLAN_RULES	4

/* A call takes the first rule whose @up_to is at least its bytes, or else the last. */
struct homa_plan {
	struct homa_rule {
		uint64_t up_to;
		uint32_t algorithm;
		uint32_t width;
	} rules[HOMA_PLAN_RULES];
	uint16_t order[HOMA_MAX_RANKS];		/* the ranks, as rings and trees run */
};

/* Gives the plan in force, which changes only as a collective ends. */
int homa_group_get_plan(struct homa_group *group, struct homa_plan *plan);

/*
 * A collective, with one @plan on all ranks, which is copied. It holds from the next call on,
 * whatever the operator's service says. NULL hands the choice back.
 */
int homa_group_set_plan(struct homa_group *group, const struct homa_plan *plan,
			struct homa_work **work);

#ifdef __cplusplus
}
#endif

#endif /* HOMA_COLLECTIVES_H */

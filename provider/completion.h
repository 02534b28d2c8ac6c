/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_COMPLETION_H
#define PROVIDER_COMPLETION_H

#include <rdma/fi_eq.h>

#include "waiter.h"

enum counter_kind {
	COUNT_NOTHING,
	COUNT_SEND,
	COUNT_RECV,
	COUNT_READ,
	COUNT_WRITE,
	COUNTER_KINDS
};

/*
 * This is the first member of each send and receive, so freeing it once the
 * application has read it frees the whole operation.
 */
struct completion {
	STAILQ_ENTRY(completion) link;
	struct fi_cq_err_entry entry;
	fi_addr_t source;
	enum counter_kind counts_as;
	bool wanted;			/* report success too, not only failure */
	bool unseen;			/* report neither; only count it */
};

STAILQ_HEAD(completion_list, completion);

struct cq {
	struct fid_cq fid;
	struct waiter waiter;
	struct completion_list completions;
	size_t count;
	size_t entry_size;
	bool signaled;
};

struct counter {
	struct fid_cntr fid;
	struct waiter waiter;
	uint64_t successes;
	uint64_t errors;
	uint64_t errors_known;		/* to the application */
	bool changed;			/* since the last fi_trywait() */
};

/* Where an endpoint's operations are reported. Any of these may be NULL. */
struct reporter {
	struct cq *tx, *rx;
	struct counter *counters[COUNTER_KINDS];
};

void counter_changed(struct counter *counter);
void completion_add(const struct reporter *to, struct completion *completion, int error);

#endif /* PROVIDER_COMPLETION_H */

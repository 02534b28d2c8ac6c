/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_COMPLETION_H
#define PROVIDER_COMPLETION_H

#include <stdbool.h>
#include <sys/queue.h>
#include <rdma/fi_eq.h>

/*
 * This is the first member of each send and receive, so freeing it once the
 * application has read it frees the whole operation.
 */
struct completion {
	STAILQ_ENTRY(completion) link;
	struct fi_cq_err_entry entry;
	bool wanted;			/* report success too, not only failure */
};

/* Ties an endpoint's sends, or its receives, to a queue. */
struct cq_binding {
	LIST_ENTRY(cq_binding) link;
	struct endpoint *ep;
	struct cq *cq;
	bool selective;
};

STAILQ_HEAD(completion_list, completion);
LIST_HEAD(binding_list, cq_binding);

struct cq {
	struct fid_cq fid;
	struct domain *domain;
	struct completion_list completions;
	struct binding_list bindings;
	size_t entry_size;
	int epoll_fd;			/* both are -1 with FI_WAIT_NONE */
	int wake_fd;
	int sleepers;
	bool signaled;
};

void completion_wake(const struct cq *cq);
void completion_add(struct cq *cq, struct completion *completion, int error);

#endif /* PROVIDER_COMPLETION_H */

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Adds finished operations to a completion queue, from which cq.c reads them. */
#include <stdlib.h>
#include <sys/eventfd.h>

#include "completion.h"

void completion_wake(const struct cq *cq)
{
	if (cq->sleepers)
		eventfd_write(cq->wake_fd, 1);
}

/*
 * Takes over the operation that starts with @completion. It is freed once the
 * application has read it, or at once if there is nothing to report.
 */
void completion_add(struct cq *cq, struct completion *completion, int error)
{
	if (!error && !completion->wanted) {
		free(completion);
		return;
	}
	completion->entry.err = error;
	completion->entry.prov_errno = error;
	STAILQ_INSERT_TAIL(&cq->completions, completion, link);
	completion_wake(cq);
}

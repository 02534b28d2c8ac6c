// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reports finished operations to the queues and counters that cq.c and counter.c read. */
#include <stdlib.h>

#include "completion.h"

void counter_changed(struct counter *counter)
{
	counter->changed = true;
	waiter_wake(&counter->waiter);
}

static void count(struct counter *counter, int error)
{
	if (!counter)
		return;
	if (error)
		counter->errors++;
	else
		counter->successes++;
	counter_changed(counter);
}

/*
 * Takes over the operation that starts with @completion. It is freed once the
 * application has read it, or at once if there is nothing to report.
 */
void completion_add(const struct reporter *to, struct completion *completion, int error)
{
	struct cq *cq = completion->entry.flags & (FI_SEND | FI_READ | FI_WRITE) ? to->tx : to->rx;

	count(to->counters[completion->counts_as], error);
	if (!cq || completion->unseen || (!error && !completion->wanted)) {
		free(completion);
		return;
	}
	completion->entry.err = error;
	completion->entry.prov_errno = error;
	STAILQ_INSERT_TAIL(&cq->completions, completion, link);
	cq->count++;
	waiter_wake(&cq->waiter);
}

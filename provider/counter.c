// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Counters of finished operations. Reading one makes progress on its endpoints. */
#include <stdlib.h>

#include "counter.h"
#include "progress.h"

static struct counter *counter_of(struct fid *fid)
{
	return container_of(fid, struct counter, fid.fid);
}

static uint64_t read_count(struct fid_cntr *fid, bool errors)
{
	struct counter *counter = counter_of(&fid->fid);
	uint64_t value;

	pthread_mutex_lock(&counter->waiter.domain->lock);
	progress_bound(&counter->waiter);
	value = errors ? counter->errors : counter->successes;
	if (errors)
		counter->errors_known = value;
	pthread_mutex_unlock(&counter->waiter.domain->lock);
	return value;
}

static uint64_t counter_read(struct fid_cntr *fid)
{
	return read_count(fid, false);
}

static uint64_t counter_readerr(struct fid_cntr *fid)
{
	return read_count(fid, true);
}

static int change(struct fid_cntr *fid, bool errors, bool add, uint64_t value)
{
	struct counter *counter = counter_of(&fid->fid);
	uint64_t *count = errors ? &counter->errors : &counter->successes;

	pthread_mutex_lock(&counter->waiter.domain->lock);
	*count = add ? *count + value : value;
	if (errors)
		counter->errors_known = *count;
	counter_changed(counter);
	pthread_mutex_unlock(&counter->waiter.domain->lock);
	return 0;
}

static int counter_add(struct fid_cntr *fid, uint64_t value)
{
	return change(fid, false, true, value);
}

static int counter_set(struct fid_cntr *fid, uint64_t value)
{
	return change(fid, false, false, value);
}

static int counter_adderr(struct fid_cntr *fid, uint64_t value)
{
	return change(fid, true, true, value);
}

static int counter_seterr(struct fid_cntr *fid, uint64_t value)
{
	return change(fid, true, false, value);
}

struct goal {
	const struct counter *counter;
	uint64_t threshold;
	uint64_t errors;
};

static bool is_decided(void *arg)
{
	const struct goal *goal = arg;

	return goal->counter->successes >= goal->threshold || goal->counter->errors != goal->errors;
}

/* An error ends the wait even if it came before, unless the application knows of it. */
static int counter_wait(struct fid_cntr *fid, uint64_t threshold, int timeout)
{
	struct counter *counter = counter_of(&fid->fid);
	struct goal goal = { .counter = counter, .threshold = threshold };
	int result = 0;

	if (counter->waiter.epoll_fd < 0)
		return -FI_ENOSYS;
	pthread_mutex_lock(&counter->waiter.domain->lock);
	goal.errors = counter->errors_known;
	progress_until(&counter->waiter, timeout, is_decided, &goal);
	if (counter->successes < threshold) {
		result = counter->errors != goal.errors ? -FI_EAVAIL : -FI_ETIMEDOUT;
		counter->errors_known = counter->errors;
	}
	pthread_mutex_unlock(&counter->waiter.domain->lock);
	return result;
}

static bool take_change(void *arg)
{
	struct counter *counter = arg;
	bool changed = counter->changed;

	counter->changed = false;
	return changed;
}

int counter_trywait(struct fid *fid)
{
	return progress_trywait(&counter_of(fid)->waiter, take_change, counter_of(fid));
}

static int counter_control(struct fid *fid, int command, void *arg)
{
	return -waiter_control(counter_of(fid)->waiter.epoll_fd, command, arg);
}

static int counter_close(struct fid *fid)
{
	int error = waiter_close(&counter_of(fid)->waiter);

	if (!error)
		free(counter_of(fid));
	return -error;
}

static struct fi_ops fid_ops = FID_OPS(counter_close, UNSUPPORTED, counter_control);

static struct fi_ops_cntr counter_ops = {
	.size = sizeof(struct fi_ops_cntr),
	.read = counter_read,
	.readerr = counter_readerr,
	.add = counter_add,
	.set = counter_set,
	.wait = counter_wait,
	.adderr = counter_adderr,
	.seterr = counter_seterr,
};

int counter_open(struct fid_domain *fid, struct fi_cntr_attr *attr, struct fid_cntr **result,
		 void *context)
{
	struct domain *domain = container_of(fid, struct domain, fid);
	struct counter *counter;
	int error;

	if (attr->events != FI_CNTR_EVENTS_COMP)
		return -FI_ENOSYS;
	if (attr->flags)
		return -FI_EBADFLAGS;
	counter = calloc(1, sizeof(*counter));
	if (!counter)
		return -FI_ENOMEM;
	counter->fid = (struct fid_cntr) { { FI_CLASS_CNTR, context, &fid_ops }, &counter_ops };
	error = waiter_open(&counter->waiter, domain, attr->wait_obj);
	if (error) {
		free(counter);
		return -error;
	}
	*result = &counter->fid;
	return 0;
}

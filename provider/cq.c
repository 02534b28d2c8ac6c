// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Completion queues. Reading one makes progress on its endpoints. An entry is
 * part of its operation, so a queue cannot overflow.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cq.h"
#include "progress.h"

static struct cq *cq_of(struct fid_cq *fid)
{
	return container_of(fid, struct cq, fid);
}

static void drop_first(struct cq *cq)
{
	struct completion *first = STAILQ_FIRST(&cq->completions);

	STAILQ_REMOVE_HEAD(&cq->completions, link);
	cq->count--;
	free(first);
}

static ssize_t take_entries(struct cq *cq, char *buf, size_t count, fi_addr_t *sources)
{
	struct completion *first;
	size_t done = 0;

	while ((first = STAILQ_FIRST(&cq->completions)) && !first->entry.err) {
		if (done == count)
			return done;
		/* Every entry format is a prefix of the error entry. */
		memcpy(buf + done * cq->entry_size, &first->entry, cq->entry_size);
		if (sources)
			sources[done] = first->source;
		drop_first(cq);
		done++;
	}
	if (done)
		return done;
	return first ? -FI_EAVAIL : -FI_EAGAIN;
}

static ssize_t cq_readfrom(struct fid_cq *fid, void *buf, size_t count, fi_addr_t *sources)
{
	struct cq *cq = cq_of(fid);
	ssize_t result;

	pthread_mutex_lock(&cq->waiter.domain->lock);
	/* Otherwise peers could fill the queue faster than it is read. */
	if (!count || cq->count < count)
		progress_bound(&cq->waiter);
	result = take_entries(cq, buf, count, sources);
	pthread_mutex_unlock(&cq->waiter.domain->lock);
	return result;
}

static ssize_t cq_read(struct fid_cq *fid, void *buf, size_t count)
{
	return cq_readfrom(fid, buf, count, NULL);
}

static ssize_t cq_readerr(struct fid_cq *fid, struct fi_cq_err_entry *buf, uint64_t flags)
{
	struct cq *cq = cq_of(fid);
	ssize_t result = -FI_EAGAIN;
	struct completion *first;

	pthread_mutex_lock(&cq->waiter.domain->lock);
	first = STAILQ_FIRST(&cq->completions);
	if (first && first->entry.err) {
		/* We have no details, so keep the caller's pointer for them. */
		if (buf->err_data_size)
			first->entry.err_data = buf->err_data;
		memcpy(buf, &first->entry, offsetof(struct fi_cq_err_entry, err_data_size));
		buf->err_data_size = 0;
		drop_first(cq);
		result = 1;
	}
	pthread_mutex_unlock(&cq->waiter.domain->lock);
	return result;
}

static bool has_news(void *arg)
{
	const struct cq *cq = arg;

	return cq->count || cq->signaled;
}

static ssize_t cq_sreadfrom(struct fid_cq *fid, void *buf, size_t count, fi_addr_t *sources,
			    const void *cond, int timeout)
{
	struct cq *cq = cq_of(fid);
	ssize_t result;

	if (cq->waiter.epoll_fd < 0)
		return -FI_ENOSYS;
	pthread_mutex_lock(&cq->waiter.domain->lock);
	progress_until(&cq->waiter, timeout, has_news, cq);
	result = take_entries(cq, buf, count, sources);
	if (result == -FI_EAGAIN)
		cq->signaled = false;
	pthread_mutex_unlock(&cq->waiter.domain->lock);
	return result;
}

static ssize_t cq_sread(struct fid_cq *fid, void *buf, size_t count, const void *cond, int timeout)
{
	return cq_sreadfrom(fid, buf, count, NULL, cond, timeout);
}

/* A caller that sleeps on the descriptor never calls cq_sread(), which would end a signal. */
static bool take_news(void *arg)
{
	struct cq *cq = arg;
	bool news = has_news(cq);

	cq->signaled = false;
	return news;
}

int cq_trywait(struct fid *fid)
{
	struct cq *cq = container_of(fid, struct cq, fid.fid);

	return progress_trywait(&cq->waiter, take_news, cq);
}

static int cq_signal(struct fid_cq *fid)
{
	struct cq *cq = cq_of(fid);

	pthread_mutex_lock(&cq->waiter.domain->lock);
	cq->signaled = true;
	waiter_wake(&cq->waiter);
	pthread_mutex_unlock(&cq->waiter.domain->lock);
	return 0;
}

static const char *cq_strerror(struct fid_cq *fid, int error, const void *data,
			       char *buf, size_t size)
{
	const char *text = error < FI_ERRNO_OFFSET ? homa_strerror(error) :
						     fi_strerror(error);

	if (!buf || !size)
		return text;
	snprintf(buf, size, "%s", text);
	return buf;
}

static int cq_control(struct fid *fid, int command, void *arg)
{
	struct cq *cq = container_of(fid, struct cq, fid.fid);

	return -waiter_control(cq->waiter.epoll_fd, command, arg);
}

static int cq_close(struct fid *fid)
{
	struct cq *cq = container_of(fid, struct cq, fid.fid);
	int error = waiter_close(&cq->waiter);

	if (error)
		return -error;
	while (cq->count)
		drop_first(cq);
	free(cq);
	return 0;
}

static struct fi_ops fid_ops = FID_OPS(cq_close, UNSUPPORTED, cq_control);

static struct fi_ops_cq cq_ops = {
	.size = sizeof(struct fi_ops_cq),
	.read = cq_read,
	.readfrom = cq_readfrom,
	.readerr = cq_readerr,
	.sread = cq_sread,
	.sreadfrom = cq_sreadfrom,
	.signal = cq_signal,
	.strerror = cq_strerror,
};

static size_t entry_size(enum fi_cq_format format)
{
	switch (format) {
	case FI_CQ_FORMAT_UNSPEC:
	case FI_CQ_FORMAT_CONTEXT:
		return sizeof(struct fi_cq_entry);
	case FI_CQ_FORMAT_MSG:
		return sizeof(struct fi_cq_msg_entry);
	case FI_CQ_FORMAT_DATA:
		return sizeof(struct fi_cq_data_entry);
	case FI_CQ_FORMAT_TAGGED:
		return sizeof(struct fi_cq_tagged_entry);
	default:
		return 0;
	}
}

int cq_open(struct fid_domain *fid, struct fi_cq_attr *attr, struct fid_cq **result, void *context)
{
	struct cq *cq;
	int error;

	if (!entry_size(attr->format) || attr->wait_cond != FI_CQ_COND_NONE)
		return -FI_ENOSYS;
	if (attr->flags & ~FI_AFFINITY)
		return -FI_EBADFLAGS;
	cq = malloc(sizeof(*cq));
	if (!cq)
		return -FI_ENOMEM;
	*cq = (struct cq) {
		.fid = { { FI_CLASS_CQ, context, &fid_ops }, &cq_ops },
		.entry_size = entry_size(attr->format),
	};
	STAILQ_INIT(&cq->completions);
	error = waiter_open(&cq->waiter, container_of(fid, struct domain, fid), attr->wait_obj);
	if (error) {
		free(cq);
		return -error;
	}
	if (attr->format == FI_CQ_FORMAT_UNSPEC)
		attr->format = FI_CQ_FORMAT_CONTEXT;
	*result = &cq->fid;
	return 0;
}

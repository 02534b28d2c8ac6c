// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Completion queues. Reading one makes progress on its endpoints. An entry is
 * part of its operation, so a queue cannot overflow.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "clock.h"
#include "cq.h"
#include "progress.h"
#include "send.h"

static struct cq *cq_of(struct fid_cq *fid)
{
	return container_of(fid, struct cq, fid);
}

static int watch(const struct cq *cq, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	if (epoll_ctl(cq->epoll_fd, EPOLL_CTL_ADD, fd, &event) && errno != EEXIST)
		return errno;
	return 0;
}

int cq_bind(struct cq *cq, struct cq_binding *binding, uint64_t flags)
{
	int error = cq->epoll_fd < 0 ? 0 : watch(cq, homa_fd(binding->ep->sock));

	if (error)
		return error;
	binding->cq = cq;
	binding->selective = flags & FI_SELECTIVE_COMPLETION;
	LIST_INSERT_HEAD(&cq->bindings, binding, link);
	return 0;
}

void cq_unbind(struct cq_binding *binding)
{
	if (!binding->cq)
		return;
	if (binding->cq->epoll_fd >= 0)
		epoll_ctl(binding->cq->epoll_fd, EPOLL_CTL_DEL,
			  homa_fd(binding->ep->sock), NULL);
	LIST_REMOVE(binding, link);
}

static void drop_first(struct cq *cq)
{
	struct completion *first = STAILQ_FIRST(&cq->completions);

	STAILQ_REMOVE_HEAD(&cq->completions, link);
	free(first);
}

static void make_progress(struct cq *cq)
{
	struct cq_binding *binding = LIST_FIRST(&cq->bindings);

	for (; binding; binding = LIST_NEXT(binding, link)) {
		struct endpoint *ep = binding->ep;

		/* If both bindings are to this queue, run only for one. */
		if (ep->enabled && (binding == &ep->tx || ep->tx.cq != cq))
			progress_run(ep);
	}
}

static ssize_t read_locked(struct cq *cq, char *buf, size_t count,
			   fi_addr_t *sources)
{
	struct completion *first;
	size_t done = 0;

	make_progress(cq);
	while ((first = STAILQ_FIRST(&cq->completions)) && !first->entry.err) {
		if (done == count)
			return done;
		/* Every entry format is a prefix of the error entry. */
		memcpy(buf + done * cq->entry_size, &first->entry, cq->entry_size);
		if (sources)
			sources[done] = FI_ADDR_NOTAVAIL;
		drop_first(cq);
		done++;
	}
	if (done)
		return done;
	return first ? -FI_EAVAIL : -FI_EAGAIN;
}

static ssize_t cq_readfrom(struct fid_cq *fid, void *buf, size_t count,
			   fi_addr_t *sources)
{
	struct cq *cq = cq_of(fid);
	ssize_t result;

	pthread_mutex_lock(&cq->domain->lock);
	result = read_locked(cq, buf, count, sources);
	pthread_mutex_unlock(&cq->domain->lock);
	return result;
}

static ssize_t cq_read(struct fid_cq *fid, void *buf, size_t count)
{
	return cq_readfrom(fid, buf, count, NULL);
}

static ssize_t cq_readerr(struct fid_cq *fid, struct fi_cq_err_entry *buf,
			  uint64_t flags)
{
	struct cq *cq = cq_of(fid);
	ssize_t result = -FI_EAGAIN;
	struct completion *first;

	pthread_mutex_lock(&cq->domain->lock);
	first = STAILQ_FIRST(&cq->completions);
	if (first && first->entry.err) {
		/* We have no details, so keep the caller's pointer for them. */
		if (buf->err_data_size)
			first->entry.err_data = buf->err_data;
		memcpy(buf, &first->entry,
		       offsetof(struct fi_cq_err_entry, err_data_size));
		buf->err_data_size = 0;
		drop_first(cq);
		result = 1;
	}
	pthread_mutex_unlock(&cq->domain->lock);
	return result;
}

/*
 * Prepares to sleep on an empty queue, and returns the longest safe sleep in
 * ms.
 */
static int begin_sleep(struct cq *cq, int64_t limit_ms)
{
	struct cq_binding *binding;
	eventfd_t stale;

	eventfd_read(cq->wake_fd, &stale);
	cq->sleepers++;
	limit_ms = MIN(limit_ms, PING_MS);
	LIST_FOREACH(binding, &cq->bindings, link)
		limit_ms = MIN(limit_ms, progress_patience_ms(binding->ep));
	return limit_ms;
}

static ssize_t cq_sreadfrom(struct fid_cq *fid, void *buf, size_t count,
			    fi_addr_t *sources, const void *cond, int timeout)
{
	int64_t deadline = timeout < 0 ? INT64_MAX : now_ms() + timeout;
	struct cq *cq = cq_of(fid);
	struct epoll_event event;
	ssize_t result;

	if (cq->epoll_fd < 0)
		return -FI_ENOSYS;
	pthread_mutex_lock(&cq->domain->lock);
	while ((result = read_locked(cq, buf, count, sources)) == -FI_EAGAIN) {
		int64_t left = deadline - now_ms();

		if (cq->signaled || left <= 0) {
			cq->signaled = false;
			break;
		}
		left = begin_sleep(cq, left);
		pthread_mutex_unlock(&cq->domain->lock);
		epoll_wait(cq->epoll_fd, &event, 1, left);
		pthread_mutex_lock(&cq->domain->lock);
		cq->sleepers--;
	}
	pthread_mutex_unlock(&cq->domain->lock);
	return result;
}

static ssize_t cq_sread(struct fid_cq *fid, void *buf, size_t count,
			const void *cond, int timeout)
{
	return cq_sreadfrom(fid, buf, count, NULL, cond, timeout);
}

static int cq_signal(struct fid_cq *fid)
{
	struct cq *cq = cq_of(fid);

	pthread_mutex_lock(&cq->domain->lock);
	cq->signaled = true;
	completion_wake(cq);
	pthread_mutex_unlock(&cq->domain->lock);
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

static void cq_free(struct cq *cq)
{
	while (!STAILQ_EMPTY(&cq->completions))
		drop_first(cq);
	if (cq->epoll_fd >= 0)
		close(cq->epoll_fd);
	if (cq->wake_fd >= 0)
		close(cq->wake_fd);
	free(cq);
}

static int cq_close(struct fid *fid)
{
	struct cq *cq = container_of(fid, struct cq, fid.fid);
	bool busy;

	pthread_mutex_lock(&cq->domain->lock);
	busy = !LIST_EMPTY(&cq->bindings);
	pthread_mutex_unlock(&cq->domain->lock);
	if (busy)
		return -FI_EBUSY;
	cq->domain->users--;
	cq_free(cq);
	return 0;
}

static struct fi_ops fid_ops = FID_OPS(cq_close);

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

static int make_waitable(struct cq *cq)
{
	cq->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (cq->epoll_fd < 0)
		return errno;
	cq->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return cq->wake_fd < 0 ? errno : watch(cq, cq->wake_fd);
}

int cq_open(struct fid_domain *fid, struct fi_cq_attr *attr,
	    struct fid_cq **result, void *context)
{
	struct cq *cq;
	int error;

	if (!entry_size(attr->format) || attr->wait_cond != FI_CQ_COND_NONE ||
	    (attr->wait_obj != FI_WAIT_NONE && attr->wait_obj != FI_WAIT_UNSPEC))
		return -FI_ENOSYS;
	if (attr->flags & ~FI_AFFINITY)
		return -FI_EBADFLAGS;
	cq = malloc(sizeof(*cq));
	if (!cq)
		return -FI_ENOMEM;
	*cq = (struct cq) {
		.fid = { { FI_CLASS_CQ, context, &fid_ops }, &cq_ops },
		.domain = container_of(fid, struct domain, fid),
		.entry_size = entry_size(attr->format),
		.epoll_fd = -1,
		.wake_fd = -1,
	};
	STAILQ_INIT(&cq->completions);
	error = attr->wait_obj == FI_WAIT_NONE ? 0 : make_waitable(cq);
	if (error) {
		cq_free(cq);
		return -error;
	}
	if (attr->format == FI_CQ_FORMAT_UNSPEC)
		attr->format = FI_CQ_FORMAT_CONTEXT;
	cq->domain->users++;
	*result = &cq->fid;
	return 0;
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An endpoint's life: open, bind, enable, close. */
#include <errno.h>
#include <stdlib.h>
#include <rdma/fi_cm.h>

#include "address.h"
#include "av.h"
#include "endpoint.h"
#include "match.h"
#include "post.h"
#include "process.h"

#define DEFAULT_MIN_MULTI_RECV	64

static struct endpoint *endpoint_of(struct fid *fid)
{
	return container_of(fid, struct endpoint, fid.fid);
}

static int endpoint_close(struct fid *fid)
{
	struct endpoint *ep = endpoint_of(fid);

	process_close_endpoint(ep);
	if (ep->av)
		ep->av->users--;
	ep->domain->users--;
	free(ep);
	return 0;
}

/* There is a binding for each place in the reporter, so one is free for any new waiter. */
static int bind_waiter(struct endpoint *ep, struct waiter *waiter)
{
	struct binding *binding = ep->bindings;

	if (waiter->domain != ep->domain)
		return EINVAL;
	for (; binding->waiter; binding++)
		if (binding->waiter == waiter)
			return 0;
	return waiter_bind(waiter, binding, ep, homa_fd(ep->sock));
}

static int bind_cq(struct endpoint *ep, struct cq *cq, uint64_t flags)
{
	struct reporter *reporter = &ep->reporter;
	int error;

	if ((flags & ~(FI_TRANSMIT | FI_RECV | FI_SELECTIVE_COMPLETION)) ||
	    !(flags & (FI_TRANSMIT | FI_RECV)))
		return FI_EBADFLAGS;
	if (((flags & FI_TRANSMIT) && reporter->tx) || ((flags & FI_RECV) && reporter->rx))
		return EINVAL;
	error = bind_waiter(ep, &cq->waiter);
	if (!error && (flags & FI_TRANSMIT)) {
		reporter->tx = cq;
		ep->tx_selective = flags & FI_SELECTIVE_COMPLETION;
	}
	if (!error && (flags & FI_RECV)) {
		reporter->rx = cq;
		ep->rx_selective = flags & FI_SELECTIVE_COMPLETION;
	}
	return error;
}

static int bind_counter(struct endpoint *ep, struct counter *counter, uint64_t flags)
{
	static const uint64_t flag_of[COUNTER_KINDS] = {
		[COUNT_SEND] = FI_SEND, [COUNT_RECV] = FI_RECV,
		[COUNT_READ] = FI_READ, [COUNT_WRITE] = FI_WRITE,
	};
	struct counter **counters = ep->reporter.counters;
	int error;

	/* We do not count remote accesses, but an endpoint that allows none has none to count. */
	flags &= ep->caps | ~(FI_REMOTE_READ | FI_REMOTE_WRITE);
	if (!flags || (flags & ~(FI_SEND | FI_RECV | FI_READ | FI_WRITE)))
		return FI_EBADFLAGS;
	for (int kind = 0; kind < COUNTER_KINDS; kind++)
		if ((flags & flag_of[kind]) && counters[kind])
			return EINVAL;
	error = bind_waiter(ep, &counter->waiter);
	for (int kind = 0; kind < COUNTER_KINDS && !error; kind++)
		if (flags & flag_of[kind])
			counters[kind] = counter;
	return error;
}

static int bind_av(struct endpoint *ep, struct av *av)
{
	if (av->domain != ep->domain || ep->av)
		return EINVAL;
	ep->av = av;
	av->users++;
	return 0;
}

static int endpoint_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct endpoint *ep = endpoint_of(fid);
	int error = 0;

	pthread_mutex_lock(&ep->domain->lock);
	if (ep->state != ENDPOINT_NEW)
		error = FI_EOPBADSTATE;
	else if (other->fclass == FI_CLASS_CQ)
		error = bind_cq(ep, container_of(other, struct cq, fid.fid), flags);
	else if (other->fclass == FI_CLASS_CNTR)
		error = bind_counter(ep, container_of(other, struct counter, fid.fid), flags);
	else if (other->fclass == FI_CLASS_AV)
		error = bind_av(ep, container_of(other, struct av, fid.fid));
	else if (other->fclass != FI_CLASS_EQ)
		error = ENOSYS;
	pthread_mutex_unlock(&ep->domain->lock);
	return -error;
}

static int enable(struct endpoint *ep)
{
	if (ep->state > ENDPOINT_ENABLED)
		return FI_EOPBADSTATE;
	if (!ep->av)
		return FI_ENOAV;
	if (((ep->caps & (FI_SEND | FI_READ | FI_WRITE)) && !ep->reporter.tx) ||
	    ((ep->caps & FI_RECV) && !ep->reporter.rx))
		return FI_ENOCQ;
	ep->state = ENDPOINT_ENABLED;
	return 0;
}

static int endpoint_control(struct fid *fid, int command, void *arg)
{
	struct endpoint *ep = endpoint_of(fid);
	int error;

	if (command != FI_ENABLE)
		return -FI_ENOSYS;
	pthread_mutex_lock(&ep->domain->lock);
	error = enable(ep);
	pthread_mutex_unlock(&ep->domain->lock);
	return -error;
}

static ssize_t endpoint_cancel(struct fid *fid, void *context)
{
	struct endpoint *ep = endpoint_of(fid);
	int error;

	pthread_mutex_lock(&ep->domain->lock);
	error = match_cancel(ep, context);
	pthread_mutex_unlock(&ep->domain->lock);
	return -error;
}

static int endpoint_getopt(struct fid *fid, int level, int name, void *value, size_t *size)
{
	struct endpoint *ep = endpoint_of(fid);
	size_t room = *size;

	if (level != FI_OPT_ENDPOINT || name != FI_OPT_MIN_MULTI_RECV)
		return -FI_ENOPROTOOPT;
	*size = sizeof(size_t);
	if (room < *size)
		return -FI_ETOOSMALL;
	*(size_t *)value = ep->min_multi_recv;
	return 0;
}

static int endpoint_setopt(struct fid *fid, int level, int name, const void *value, size_t size)
{
	if (level != FI_OPT_ENDPOINT || name != FI_OPT_MIN_MULTI_RECV)
		return -FI_ENOPROTOOPT;
	if (size != sizeof(size_t))
		return -FI_EINVAL;
	endpoint_of(fid)->min_multi_recv = *(const size_t *)value;
	return 0;
}

static int endpoint_getname(struct fid *fid, void *addr, size_t *size)
{
	return address_export(&endpoint_of(fid)->name, addr, size);
}

static struct fi_ops fid_ops = FID_OPS(endpoint_close, endpoint_bind, endpoint_control);

static struct fi_ops_ep endpoint_ops = {
	.size = sizeof(struct fi_ops_ep),
	.cancel = endpoint_cancel,
	.getopt = endpoint_getopt,
	.setopt = endpoint_setopt,
	.tx_ctx = UNSUPPORTED,
	.rx_ctx = UNSUPPORTED,
	.rx_size_left = UNSUPPORTED,
	.tx_size_left = UNSUPPORTED,
};

static struct fi_ops_cm cm_ops = {
	.size = sizeof(struct fi_ops_cm),
	.setname = UNSUPPORTED,
	.getname = endpoint_getname,
	.getpeer = UNSUPPORTED,
	.connect = UNSUPPORTED,
	.listen = UNSUPPORTED,
	.accept = UNSUPPORTED,
	.reject = UNSUPPORTED,
	.shutdown = UNSUPPORTED,
	.join = UNSUPPORTED,
};

static int configure(struct endpoint *ep, const struct fi_info *info)
{
	int family = ep->domain->addr.sa.sa_family;

	if (!info_acceptable(info))
		return EINVAL;
	ep->caps = info_caps(info->caps);
	ep->tx_flags = info->tx_attr ? info->tx_attr->op_flags : 0;
	ep->rx_flags = info->rx_attr ? info->rx_attr->op_flags : 0;

	ep->name = ep->domain->addr;
	if (info->src_addr &&
	    (info->src_addrlen < address_size(family) ||
	     !address_import(&ep->name, family, info->src_addr)))
		return EINVAL;
	return 0;
}

static void init_lists(struct endpoint *ep)
{
	TAILQ_INIT(&ep->unanswered);
	TAILQ_INIT(&ep->lending);
	TAILQ_INIT(&ep->backlog);
	TAILQ_INIT(&ep->clearing);
	TAILQ_INIT(&ep->offers);
	TAILQ_INIT(&ep->claimed);
	inbox_init(&ep->anyone);
}

int endpoint_open(struct fid_domain *fid, struct fi_info *info,
		  struct fid_ep **result, void *context)
{
	struct endpoint *ep = calloc(1, sizeof(*ep));
	int error;

	if (!ep)
		return -FI_ENOMEM;
	ep->domain = container_of(fid, struct domain, fid);
	ep->min_multi_recv = DEFAULT_MIN_MULTI_RECV;
	init_lists(ep);
	error = info ? configure(ep, info) ?: process_open_endpoint(ep) : EINVAL;
	if (error) {
		free(ep);
		return -error;
	}
	if (ntohs(ep->name.in4.sin_port) >= HOMA_MIN_DEFAULT_PORT)
		address_set_mark(&ep->name, random_u64() | 1);
	ep->fid = (struct fid_ep) {
		.fid = { FI_CLASS_EP, context, &fid_ops },
		.ops = &endpoint_ops,
		.cm = &cm_ops,
		.msg = &msg_ops,
		.tagged = &tagged_ops,
		.rma = &rma_ops,
		.atomic = &atomic_ops,
	};
	pthread_mutex_lock(&ep->domain->lock);
	LIST_INSERT_HEAD(&ep->domain->endpoints, ep, in_domain);
	pthread_mutex_unlock(&ep->domain->lock);
	ep->domain->users++;
	*result = &ep->fid;
	return 0;
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An endpoint's life: open, bind, enable, close. */
#include <errno.h>
#include <stdlib.h>
#include <rdma/fi_cm.h>

#include "address.h"
#include "av.h"
#include "cq.h"
#include "endpoint.h"
#include "info.h"
#include "match.h"
#include "post.h"
#include "progress.h"
#include "rpc.h"
#include "send.h"
#include "socket.h"
#include "source.h"

static struct endpoint *endpoint_of(struct fid *fid)
{
	return container_of(fid, struct endpoint, fid.fid);
}

static int endpoint_close(struct fid *fid)
{
	struct endpoint *ep = endpoint_of(fid);
	struct domain *domain = ep->domain;

	pthread_mutex_lock(&domain->lock);
	progress_close(ep);
	send_close(ep);
	match_close(ep);
	source_close(ep);
	cq_unbind(&ep->tx);
	cq_unbind(&ep->rx);
	if (ep->av)
		ep->av->users--;
	pthread_mutex_unlock(&domain->lock);

	socket_close(ep->sock);
	domain->users--;
	free(ep);
	return 0;
}

static int bind_cq(struct endpoint *ep, struct cq *cq, uint64_t flags)
{
	int error = 0;

	if ((flags & ~(FI_TRANSMIT | FI_RECV | FI_SELECTIVE_COMPLETION)) ||
	    !(flags & (FI_TRANSMIT | FI_RECV)))
		return FI_EBADFLAGS;
	if (cq->domain != ep->domain || ((flags & FI_TRANSMIT) && ep->tx.cq) ||
	    ((flags & FI_RECV) && ep->rx.cq))
		return EINVAL;
	if (flags & FI_TRANSMIT)
		error = cq_bind(cq, &ep->tx, flags);
	if ((flags & FI_RECV) && !error)
		error = cq_bind(cq, &ep->rx, flags);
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
	if (ep->enabled)
		error = FI_EOPBADSTATE;
	else if (other->fclass == FI_CLASS_CQ)
		error = bind_cq(ep, container_of(other, struct cq, fid.fid), flags);
	else if (other->fclass == FI_CLASS_AV)
		error = bind_av(ep, container_of(other, struct av, fid.fid));
	else if (other->fclass != FI_CLASS_EQ)
		error = ENOSYS;
	pthread_mutex_unlock(&ep->domain->lock);
	return -error;
}

static int enable(struct endpoint *ep)
{
	if (!ep->av)
		return FI_ENOAV;
	if (((ep->caps & FI_SEND) && !ep->tx.cq) ||
	    ((ep->caps & FI_RECV) && !ep->rx.cq))
		return FI_ENOCQ;
	ep->enabled = true;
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

static int endpoint_getopt(struct fid *fid, int level, int name, void *value,
			   size_t *size)
{
	return -FI_ENOPROTOOPT;
}

static int endpoint_setopt(struct fid *fid, int level, int name,
			   const void *value, size_t size)
{
	return -FI_ENOPROTOOPT;
}

static int endpoint_getname(struct fid *fid, void *addr, size_t *size)
{
	return address_export(&endpoint_of(fid)->name, addr, size);
}

static struct fi_ops fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = endpoint_close,
	.bind = endpoint_bind,
	.control = endpoint_control,
	.ops_open = UNSUPPORTED,
};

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
	ep->caps = info->caps;
	ep->tx_flags = info->tx_attr ? info->tx_attr->op_flags : 0;
	ep->rx_flags = info->rx_attr ? info->rx_attr->op_flags : 0;

	ep->name = ep->domain->addr;
	if (info->src_addr &&
	    (info->src_addrlen < address_size(family) ||
	     !address_import(&ep->name, family, info->src_addr)))
		return EINVAL;
	return socket_open(ep);
}

int endpoint_open(struct fid_domain *fid, struct fi_info *info,
		  struct fid_ep **result, void *context)
{
	struct endpoint *ep = calloc(1, sizeof(*ep));
	int error;

	if (!ep)
		return -FI_ENOMEM;
	ep->domain = container_of(fid, struct domain, fid);
	error = info ? configure(ep, info) : EINVAL;
	if (error) {
		free(ep);
		return -error;
	}
	ep->fid = (struct fid_ep) {
		.fid = { FI_CLASS_EP, context, &fid_ops },
		.ops = &endpoint_ops,
		.cm = &cm_ops,
		.msg = &msg_ops,
		.tagged = &tagged_ops,
	};
	ep->tx.ep = ep;
	ep->rx.ep = ep;
	TAILQ_INIT(&ep->backlog);
	STAILQ_INIT(&ep->unsent_answers);
	rpc_init(ep);
	match_init(ep);
	ep->domain->users++;
	*result = &ep->fid;
	return 0;
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Fabrics and domains. */
#include <errno.h>
#include <stdlib.h>

#include "address.h"
#include "av.h"
#include "counter.h"
#include "cq.h"
#include "domain.h"
#include "endpoint.h"
#include "eq.h"
#include "mr.h"
#include "post.h"

static int domain_close(struct fid *fid)
{
	struct domain *domain = container_of(fid, struct domain, fid.fid);

	if (domain->users)
		return -FI_EBUSY;
	domain->fabric->users--;
	pthread_mutex_destroy(&domain->lock);
	free(domain);
	return 0;
}

static struct fi_ops domain_fid_ops = FID_OPS(domain_close, UNSUPPORTED, UNSUPPORTED);

static struct fi_ops_domain domain_ops = {
	.size = offsetof(struct fi_ops_domain, query_collective),
	.av_open = av_open,
	.cq_open = cq_open,
	.endpoint = endpoint_open,
	.scalable_ep = UNSUPPORTED,
	.cntr_open = counter_open,
	.poll_open = UNSUPPORTED,
	.stx_ctx = UNSUPPORTED,
	.srx_ctx = UNSUPPORTED,
	.query_atomic = atomic_query,
};

static int domain_open(struct fid_fabric *fid, struct fi_info *info,
		       struct fid_domain **result, void *context)
{
	int family = info->addr_format == FI_SOCKADDR_IN6 ? AF_INET6 : AF_INET;
	struct domain *domain;
	union homa_addr addr;

	if (!info->src_addr || info->src_addrlen < address_size(family) ||
	    !address_import(&addr, family, info->src_addr))
		return -FI_EINVAL;
	domain = calloc(1, sizeof(*domain));
	if (!domain)
		return -FI_ENOMEM;
	domain->fid = (struct fid_domain) {
		.fid = { FI_CLASS_DOMAIN, context, &domain_fid_ops },
		.ops = &domain_ops,
		.mr = &mr_ops,
	};
	domain->addr = addr;
	domain->addr.in4.sin_port = 0;
	domain->mr_mode = info->domain_attr ? info->domain_attr->mr_mode : 0;
	domain->lock = (pthread_mutex_t)CHECKED_LOCK;
	domain->fabric = container_of(fid, struct fabric, fid);
	domain->fabric->users++;
	*result = &domain->fid;
	return 0;
}

static int trywait(struct fid *fid)
{
	switch (fid->fclass) {
	case FI_CLASS_CQ:
		return cq_trywait(fid);
	case FI_CLASS_CNTR:
		return counter_trywait(fid);
	case FI_CLASS_EQ:
		return eq_trywait(fid);
	default:
		return EINVAL;
	}
}

static int fabric_trywait(struct fid_fabric *fabric, struct fid **fids, int count)
{
	int error = 0;

	for (int i = 0; i < count && !error; i++)
		error = trywait(fids[i]);
	return -error;
}

static int fabric_close(struct fid *fid)
{
	struct fabric *fabric = container_of(fid, struct fabric, fid.fid);

	if (fabric->users)
		return -FI_EBUSY;
	free(fabric);
	return 0;
}

static struct fi_ops fabric_fid_ops = FID_OPS(fabric_close, UNSUPPORTED, UNSUPPORTED);

static struct fi_ops_fabric fabric_ops = {
	.size = sizeof(struct fi_ops_fabric),
	.domain = domain_open,
	.passive_ep = UNSUPPORTED,
	.eq_open = eq_open,
	.wait_open = UNSUPPORTED,
	.trywait = fabric_trywait,
};

int fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **result,
		void *context)
{
	struct fabric *fabric = calloc(1, sizeof(*fabric));

	if (!fabric)
		return -FI_ENOMEM;
	fabric->fid.fid = (struct fid) { FI_CLASS_FABRIC, context, &fabric_fid_ops };
	fabric->fid.ops = &fabric_ops;
	*result = &fabric->fid;
	return 0;
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Fabrics and domains, and also memory regions and event queues, which callers
 * expect to exist although this provider has no work for them.
 */
#include <poll.h>
#include <stdlib.h>

#include "address.h"
#include "av.h"
#include "cq.h"
#include "domain.h"
#include "endpoint.h"
#include "object.h"

struct fabric {
	struct fid_fabric fid;
	atomic_int users;
};

/*
 * The kernel copies all data, so memory needs no registration. Some callers
 * register it regardless, and get a region that does nothing.
 */
struct region {
	struct fid_mr fid;
	struct domain *domain;
};

static int region_close(struct fid *fid)
{
	struct region *region = container_of(fid, struct region, fid.fid);

	region->domain->users--;
	free(region);
	return 0;
}

static struct fi_ops region_fid_ops = FID_OPS(region_close);

static int region_regv(struct fid *fid, const struct iovec *iov, size_t count,
		       uint64_t access, uint64_t offset, uint64_t key,
		       uint64_t flags, struct fid_mr **result, void *context)
{
	struct region *region;

	if (flags)
		return -FI_EBADFLAGS;
	region = calloc(1, sizeof(*region));
	if (!region)
		return -FI_ENOMEM;
	region->fid.fid = (struct fid) { FI_CLASS_MR, context, &region_fid_ops };
	region->fid.key = key;
	region->domain = container_of(fid, struct domain, fid.fid);
	region->domain->users++;
	*result = &region->fid;
	return 0;
}

static int region_reg(struct fid *fid, const void *buf, size_t len,
		      uint64_t access, uint64_t offset, uint64_t key,
		      uint64_t flags, struct fid_mr **result, void *context)
{
	return region_regv(fid, &(struct iovec) { (void *)buf, len }, 1, access,
			   offset, key, flags, result, context);
}

static int region_regattr(struct fid *fid, const struct fi_mr_attr *attr,
			  uint64_t flags, struct fid_mr **result)
{
	return region_regv(fid, attr->mr_iov, attr->iov_count, attr->access,
			   attr->offset, attr->requested_key, flags, result,
			   attr->context);
}

static struct fi_ops_mr region_ops = {
	.size = sizeof(struct fi_ops_mr),
	.reg = region_reg,
	.regv = region_regv,
	.regattr = region_regattr,
};

/* With no connections and no asynchronous calls, an event queue stays empty. */
struct eq {
	struct fid_eq fid;
	struct fabric *fabric;
};

static ssize_t eq_read(struct fid_eq *fid, uint32_t *event, void *buf,
		       size_t size, uint64_t flags)
{
	return -FI_EAGAIN;
}

static ssize_t eq_readerr(struct fid_eq *fid, struct fi_eq_err_entry *buf,
			  uint64_t flags)
{
	return -FI_EAGAIN;
}

static ssize_t eq_sread(struct fid_eq *fid, uint32_t *event, void *buf,
			size_t size, int timeout, uint64_t flags)
{
	poll(NULL, 0, timeout);
	return -FI_EAGAIN;
}

static const char *eq_strerror(struct fid_eq *fid, int error, const void *data,
			       char *buf, size_t size)
{
	return fi_strerror(error);
}

static int eq_close(struct fid *fid)
{
	struct eq *eq = container_of(fid, struct eq, fid.fid);

	eq->fabric->users--;
	free(eq);
	return 0;
}

static struct fi_ops eq_fid_ops = FID_OPS(eq_close);

static struct fi_ops_eq eq_ops = {
	.size = sizeof(struct fi_ops_eq),
	.read = eq_read,
	.readerr = eq_readerr,
	.write = UNSUPPORTED,
	.sread = eq_sread,
	.strerror = eq_strerror,
};

static int eq_open(struct fid_fabric *fid, struct fi_eq_attr *attr,
		   struct fid_eq **result, void *context)
{
	struct eq *eq;

	if ((attr->flags & FI_WRITE) ||
	    (attr->wait_obj != FI_WAIT_NONE && attr->wait_obj != FI_WAIT_UNSPEC))
		return -FI_ENOSYS;
	eq = malloc(sizeof(*eq));
	if (!eq)
		return -FI_ENOMEM;
	eq->fid = (struct fid_eq) { { FI_CLASS_EQ, context, &eq_fid_ops }, &eq_ops };
	eq->fabric = container_of(fid, struct fabric, fid);
	eq->fabric->users++;
	*result = &eq->fid;
	return 0;
}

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

static struct fi_ops domain_fid_ops = FID_OPS(domain_close);

static struct fi_ops_domain domain_ops = {
	.size = offsetof(struct fi_ops_domain, query_atomic),
	.av_open = av_open,
	.cq_open = cq_open,
	.endpoint = endpoint_open,
	.scalable_ep = UNSUPPORTED,
	.cntr_open = UNSUPPORTED,
	.poll_open = UNSUPPORTED,
	.stx_ctx = UNSUPPORTED,
	.srx_ctx = UNSUPPORTED,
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
		.mr = &region_ops,
	};
	domain->addr = addr;
	domain->addr.in4.sin_port = 0;
	pthread_mutex_init(&domain->lock, NULL);
	domain->fabric = container_of(fid, struct fabric, fid);
	domain->fabric->users++;
	*result = &domain->fid;
	return 0;
}

static int fabric_close(struct fid *fid)
{
	struct fabric *fabric = container_of(fid, struct fabric, fid.fid);

	if (fabric->users)
		return -FI_EBUSY;
	free(fabric);
	return 0;
}

static struct fi_ops fabric_fid_ops = FID_OPS(fabric_close);

static struct fi_ops_fabric fabric_ops = {
	.size = sizeof(struct fi_ops_fabric),
	.domain = domain_open,
	.passive_ep = UNSUPPORTED,
	.eq_open = eq_open,
	.wait_open = UNSUPPORTED,
	.trywait = UNSUPPORTED,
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

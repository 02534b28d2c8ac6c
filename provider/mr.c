// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Registering memory. Only what peers access needs it, and no page is pinned by it. */
#include <stdlib.h>

#include "call.h"
#include "mr.h"
#include "progress.h"
#include "socket.h"

/* The application may reuse the memory when we return, so the kernel must let go of it. */
static void recall(struct endpoint *ep, const struct region *region)
{
	if (ep->state == ENDPOINT_INHERITED)
		return;
	call_revoke(ep, region);
	while (call_borrows(ep, region)) {
		socket_wait(ep->sock, 1);
		progress_run(ep);
	}
}

static int mr_close(struct fid *fid)
{
	struct region *region = container_of(fid, struct region, fid.fid);
	struct domain *domain = region->domain;
	struct endpoint *ep;

	pthread_mutex_lock(&domain->lock);
	region_withdraw(region);
	LIST_FOREACH(ep, &domain->endpoints, in_domain)
		recall(ep, region);
	pthread_mutex_unlock(&domain->lock);
	domain->users--;
	free(region);
	return 0;
}

static struct fi_ops fid_ops = FID_OPS(mr_close, UNSUPPORTED, UNSUPPORTED);

static int mr_regv(struct fid *fid, const struct iovec *iov, size_t count, uint64_t access,
		   uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **result,
		   void *context)
{
	struct domain *domain = container_of(fid, struct domain, fid.fid);
	struct region *region;
	int error;

	if (flags)
		return -FI_EBADFLAGS;
	region = malloc(sizeof(*region));
	if (!region)
		return -FI_ENOMEM;
	*region = (struct region) { .key = key, .domain = domain, .access = access };

	pthread_mutex_lock(&domain->lock);
	error = buffer_init(&region->memory, iov, count) ?: region_publish(region);
	pthread_mutex_unlock(&domain->lock);
	if (error) {
		free(region);
		return -error;
	}
	region->fid = (struct fid_mr) { { FI_CLASS_MR, context, &fid_ops }, .key = region->key };
	domain->users++;
	*result = &region->fid;
	return 0;
}

static int mr_reg(struct fid *fid, const void *buf, size_t len, uint64_t access, uint64_t offset,
		  uint64_t key, uint64_t flags, struct fid_mr **result, void *context)
{
	return mr_regv(fid, &(struct iovec) { (void *)buf, len }, 1, access, offset, key, flags,
		       result, context);
}

static int mr_regattr(struct fid *fid, const struct fi_mr_attr *attr, uint64_t flags,
		      struct fid_mr **result)
{
	/* We would not check it, and its owner must not think that we do. */
	if (attr->auth_key_size)
		return -FI_EINVAL;
	return mr_regv(fid, attr->mr_iov, attr->iov_count, attr->access, attr->offset,
		       attr->requested_key, flags, result, attr->context);
}

struct fi_ops_mr mr_ops = {
	.size = sizeof(struct fi_ops_mr),
	.reg = mr_reg,
	.regv = mr_regv,
	.regattr = mr_regattr,
};

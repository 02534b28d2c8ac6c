/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_POST_H
#define PROVIDER_POST_H

#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include "info.h"
#include "state.h"

#define SEND_CALL_FLAGS	(SEND_FLAGS | FI_REMOTE_CQ_DATA | FI_MORE)

/* Flags of our own, in bits that libfabric leaves to providers. */
#define DEFAULTS	(1ULL << 60)	/* the endpoint's flags apply */
#define SILENT		(1ULL << 61)	/* never report success */

extern struct fi_ops_msg msg_ops;
extern struct fi_ops_tagged tagged_ops;
extern struct fi_ops_rma rma_ops;
extern struct fi_ops_atomic atomic_ops;

ssize_t post(struct fid_ep *fid, struct operation *op, fi_addr_t addr);
int atomic_query(struct fid_domain *domain, enum fi_datatype datatype, enum fi_op op,
		 struct fi_atomic_attr *attr, uint64_t flags);

#endif /* PROVIDER_POST_H */

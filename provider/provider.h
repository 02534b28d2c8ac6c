/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The libfabric objects: fabric, domain, address vector and completion queue.
 *
 * A domain's lock guards everything under that domain. Calls from libfabric
 * take it, and the functions declared in these headers expect it.
 */
#ifndef PROVIDER_H
#define PROVIDER_H

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <time.h>
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>
#include <rdma/providers/fi_log.h>

#include "homa.h"
#include "wire.h"

#define IOV_LIMIT	4

/* Every send completes as FI_DELIVERY_COMPLETE asks, which implies the rest. */
#define SEND_FLAGS	(FI_COMPLETION | FI_INJECT | FI_INJECT_COMPLETE | \
			 FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE)
#define RECV_FLAGS	FI_COMPLETION

extern struct fi_provider provider;

#define warn(...)	FI_WARN(&provider, FI_LOG_CORE, __VA_ARGS__)

/* Fills the slots of operations that we do not offer. */
ssize_t unsupported(void);
#define UNSUPPORTED	((void *)unsupported)

#define FID_OPS(close_function) {		\
	.size = sizeof(struct fi_ops),		\
	.close = (close_function),		\
	.bind = UNSUPPORTED,			\
	.control = UNSUPPORTED,			\
	.ops_open = UNSUPPORTED,		\
}

struct fabric {
	struct fid_fabric fid;
	atomic_int users;
};

struct domain {
	struct fid_domain fid;
	struct fabric *fabric;
	pthread_mutex_t lock;
	union homa_addr addr;		/* with no port */
	atomic_int users;
};

struct av {
	struct fid_av fid;
	struct domain *domain;
	union homa_addr *table;		/* a free slot has no family */
	size_t size;
	size_t first_free;		/* no slot below this one is free */
	atomic_int users;
};

/* The first member of an operation, which is freed when this has been read. */
struct completion {
	STAILQ_ENTRY(completion) link;
	struct fi_cq_err_entry entry;
	bool wanted;			/* even if it succeeds */
};

struct cq_binding {
	LIST_ENTRY(cq_binding) link;
	struct endpoint *ep;
	struct cq *cq;
	bool selective;
};

STAILQ_HEAD(completion_list, completion);
LIST_HEAD(binding_list, cq_binding);

struct cq {
	struct fid_cq fid;
	struct domain *domain;
	struct completion_list completions;
	struct binding_list bindings;
	size_t entry_size;
	int epoll_fd;			/* both -1 with FI_WAIT_NONE */
	int wake_fd;
	int sleepers;
	bool signaled;
};

static inline int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
}

/* address.c */
socklen_t address_size(int family);
bool address_import(union homa_addr *addr, int family, const void *from);
int address_export(const union homa_addr *addr, void *to, size_t *size);
int address_compare(const union homa_addr *a, const union homa_addr *b);
bool address_resolve(union homa_addr *addr, int family, const char *node,
		     const char *service, uint64_t flags);
const char *address_text(const union homa_addr *addr, char *text, size_t *size);
bool address_choose(union homa_addr *local, const union homa_addr *remote,
		    const char *wanted, char *interface);

/* av.c */
int av_open(struct fid_domain *fid, struct fi_av_attr *attr,
	    struct fid_av **result, void *context);
const union homa_addr *av_address(const struct av *av, fi_addr_t index);

/* cq.c */
int cq_open(struct fid_domain *fid, struct fi_cq_attr *attr,
	    struct fid_cq **result, void *context);
int cq_bind(struct cq *cq, struct cq_binding *binding, uint64_t flags);
void cq_unbind(struct cq_binding *binding);
void cq_complete(struct cq *cq, struct completion *completion, int error);

/* domain.c */
int fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **result,
		void *context);

/* endpoint.c */
int endpoint_open(struct fid_domain *fid, struct fi_info *info,
		  struct fid_ep **result, void *context);

/* info.c */
struct fi_provider *fi_prov_ini(void);
bool info_acceptable(const struct fi_info *hints);

#endif /* PROVIDER_H */

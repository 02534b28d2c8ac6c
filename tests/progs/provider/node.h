/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An endpoint with what it needs, as a libfabric application sees it. */
#ifndef NODE_H
#define NODE_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <netinet/in.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include "../kit/assertions.h"
#include "../kit/runner.h"

/* The longest message that pattern() can fill. */
#define PATTERN_MAX	(8 << 20)

#define ANY_TAG		(~0ULL)
#define COUNT(array)	(sizeof(array) / sizeof(*(array)))

#define ALL_RIGHTS	(FI_REMOTE_READ | FI_REMOTE_WRITE)

enum counted { SENDS, RECEIVES, READS, WRITES, COUNTERS };

/* How to open a node. Any field may be 0. */
struct setup {
	const char *host, *port;
	uint64_t caps;
	uint64_t bind_flags;
	int mr_mode;
	enum fi_cq_format format;
	enum fi_wait_obj wait_obj;
	bool counts;
};

struct node {
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_cntr *counters[COUNTERS];
	struct fid_ep *ep;
	struct sockaddr_in6 name;
	fi_addr_t source;		/* of the last completion */
};

/* Each program has its own way to reach the provider. */
int get_info(const char *host, const char *port, uint64_t flags,
	     const struct fi_info *hints, struct fi_info **info);
int open_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric);

/* A failure prints this. */
extern unsigned int seed;

/* As run_case(), with failures reported as the provider's tests need. */
int run_provider_case(const struct test_case *const *tables, const char *name);

/* Message @id's bytes. No two small ids have the same ones. */
const char *pattern(unsigned int id);

struct fi_info *new_hints(void);
void node_open(struct node *node, struct setup setup);
void node_close(struct node *node);
fi_addr_t node_meet(struct node *node, const struct node *peer);
struct fid_mr *node_expose(struct node *node, void *memory, size_t length,
			   uint64_t rights, uint64_t key);

/* Gets a completion or an error; a @timeout_ms of 0 polls once. */
bool node_read(struct node *node, struct fi_cq_err_entry *entry, int timeout_ms);

#endif /* NODE_H */

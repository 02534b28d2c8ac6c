/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_AV_H
#define PROVIDER_AV_H

#include "object.h"

struct av {
	struct fid_av fid;
	struct domain *domain;
	struct av_entry **table;	/* a free slot is NULL */
	void *tree;			/* of the same entries, by address */
	size_t size;
	size_t first_free;		/* no slot below this one is free */
	atomic_int users;
};

int av_open(struct fid_domain *fid, struct fi_av_attr *attr,
	    struct fid_av **result, void *context);
const union homa_addr *av_address(const struct av *av, fi_addr_t index);
fi_addr_t av_index(const struct av *av, const union homa_addr *addr);

#endif /* PROVIDER_AV_H */

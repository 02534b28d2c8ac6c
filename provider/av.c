// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Address vectors. FI_AV_MAP is implemented as FI_AV_TABLE is, so an fi_addr_t
 * is always an index into the table.
 */
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "address.h"
#include "av.h"
#include "log.h"

struct av_entry {
	union homa_addr addr;		/* the tree's key, so it comes first */
	fi_addr_t index;
};

static struct av *av_of(struct fid_av *fid)
{
	return container_of(fid, struct av, fid);
}

static int family_of(const struct av *av)
{
	return av->domain->addr.sa.sa_family;
}

/* Returns NULL for a free slot. */
const union homa_addr *av_address(const struct av *av, fi_addr_t index)
{
	return index < av->size && av->table[index] ? &av->table[index]->addr : NULL;
}

/* An address that was inserted twice gives either index. */
fi_addr_t av_index(const struct av *av, const union homa_addr *addr)
{
	struct av_entry **found = tfind(addr, &av->tree, address_compare);

	return found ? (*found)->index : FI_ADDR_NOTAVAIL;
}

static int compare_entries(const void *left, const void *right)
{
	const struct av_entry *a = left, *b = right;

	return address_compare(a, b) ?: compare_keys(&a->index, &b->index);
}

static bool grow(struct av *av)
{
	size_t more = av->size ?: 16;
	struct av_entry **table = reallocarray(av->table, av->size + more, sizeof(*table));

	if (!table)
		return false;
	memset(table + av->size, 0, more * sizeof(*table));
	av->table = table;
	av->size += more;
	return true;
}

static int add(struct av *av, const void *name, fi_addr_t *index)
{
	struct av_entry *entry;
	union homa_addr addr;

	if (!address_import(&addr, family_of(av), name)) {
		tell(addr.sa.sa_family == AF_INET || addr.sa.sa_family == AF_INET6,
		     "a peer's address is not of our family: all hosts need IPv4, or all IPv6, %s",
		     "on the interfaces that FI_HOMA_IFACE names");
		return EINVAL;
	}
	if (!addr.in4.sin_port)
		return EINVAL;
	while (av_address(av, av->first_free))
		av->first_free++;
	if (av->first_free == av->size && !grow(av))
		return ENOMEM;
	entry = malloc(sizeof(*entry));
	if (!entry)
		return ENOMEM;
	*entry = (struct av_entry) { addr, av->first_free };
	if (!tsearch(entry, &av->tree, compare_entries)) {
		free(entry);
		return ENOMEM;
	}
	*index = entry->index;
	av->table[*index] = entry;
	return 0;
}

static int av_insert(struct fid_av *fid, const void *names, size_t count,
		     fi_addr_t *indexes, uint64_t flags, void *context)
{
	struct av *av = av_of(fid);
	size_t stride = address_size(family_of(av));
	int inserted = 0;

	if (flags & ~(FI_MORE | FI_SYNC_ERR))
		return -FI_EBADFLAGS;
	pthread_mutex_lock(&av->domain->lock);
	for (size_t i = 0; i < count; i++) {
		fi_addr_t index = FI_ADDR_NOTAVAIL;
		int error = add(av, (const char *)names + i * stride, &index);

		if (indexes)
			indexes[i] = index;
		if (flags & FI_SYNC_ERR)
			((int *)context)[i] = error;
		inserted += !error;
	}
	pthread_mutex_unlock(&av->domain->lock);
	return inserted;
}

static int av_insertsvc(struct fid_av *fid, const char *node,
			const char *service, fi_addr_t *index, uint64_t flags,
			void *context)
{
	union homa_addr addr;

	if (!address_resolve(&addr, family_of(av_of(fid)), node, service, 0))
		return -FI_EADDRNOTAVAIL;
	return av_insert(fid, &addr, 1, index, flags, context);
}

static int av_remove(struct fid_av *fid, fi_addr_t *indexes, size_t count,
		     uint64_t flags)
{
	struct av *av = av_of(fid);
	int result = 0;

	if (flags)
		return -FI_EBADFLAGS;
	pthread_mutex_lock(&av->domain->lock);
	for (size_t i = 0; i < count; i++) {
		if (!av_address(av, indexes[i])) {
			result = -FI_EINVAL;
			continue;
		}
		tdelete(av->table[indexes[i]], &av->tree, compare_entries);
		free(av->table[indexes[i]]);
		av->table[indexes[i]] = NULL;
		av->first_free = MIN(av->first_free, indexes[i]);
	}
	pthread_mutex_unlock(&av->domain->lock);
	return result;
}

static int av_lookup(struct fid_av *fid, fi_addr_t index, void *name,
		     size_t *size)
{
	struct av *av = av_of(fid);
	const union homa_addr *addr;

	pthread_mutex_lock(&av->domain->lock);
	addr = av_address(av, index);
	if (addr)
		address_export(addr, name, size);
	pthread_mutex_unlock(&av->domain->lock);
	return addr ? 0 : -FI_EINVAL;
}

static const char *av_straddr(struct fid_av *fid, const void *name, char *text,
			      size_t *size)
{
	union homa_addr addr;

	if (!address_import(&addr, family_of(av_of(fid)), name))
		return NULL;
	return address_text(&addr, text, size);
}

static int av_close(struct fid *fid)
{
	struct av *av = container_of(fid, struct av, fid.fid);

	if (av->users)
		return -FI_EBUSY;
	av->domain->users--;
	tdestroy(av->tree, free);
	free(av->table);
	free(av);
	return 0;
}

static struct fi_ops fid_ops = FID_OPS(av_close, UNSUPPORTED, UNSUPPORTED);

static struct fi_ops_av av_ops = {
	.size = sizeof(struct fi_ops_av),
	.insert = av_insert,
	.insertsvc = av_insertsvc,
	.insertsym = UNSUPPORTED,
	.remove = av_remove,
	.lookup = av_lookup,
	.straddr = av_straddr,
	.av_set = UNSUPPORTED,
};

int av_open(struct fid_domain *fid, struct fi_av_attr *attr,
	    struct fid_av **result, void *context)
{
	struct av *av;

	if (attr->name || attr->rx_ctx_bits || (attr->flags & ~FI_SYMMETRIC))
		return -FI_ENOSYS;
	av = calloc(1, sizeof(*av));
	if (!av)
		return -FI_ENOMEM;
	if (attr->type == FI_AV_UNSPEC)
		attr->type = FI_AV_TABLE;
	av->fid = (struct fid_av) { { FI_CLASS_AV, context, &fid_ops }, &av_ops };
	av->domain = container_of(fid, struct domain, fid);
	av->domain->users++;
	*result = &av->fid;
	return 0;
}

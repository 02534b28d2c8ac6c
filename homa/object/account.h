/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Kernel memory that sockets hold, summed for each user in each memory cgroup,
 * for each cgroup above that, and for the host.
 *
 * The cgroup's own charge cannot do this job. In softirq it is never refused, and
 * a cgroup that page cache has filled looks no different from one that we have.
 */
#ifndef _HOMA_ACCOUNT_H
#define _HOMA_ACCOUNT_H

#include <net/sock.h>

enum homa_memory {
	HOMA_UNREAD,		/* packets and requests that await a reader */
	HOMA_LINGERING,		/* responses of sockets that are closed */
	HOMA_MEMORY_KINDS,
};

/* Each socket holds its user's account, and each account its parent. */
struct homa_account {
	struct hlist_node hash;
	struct homa_account *parent;	/* NULL for the host's */
	struct mem_cgroup *memcg;	/* held by the sockets below it */
	kuid_t uid;			/* invalid for a cgroup as a whole */
	unsigned int refs;		/* under the table's lock */
	atomic_long_t used[HOMA_MEMORY_KINDS];
};

struct homa_account *homa_account_get(const struct sock *sk);
void homa_account_put(struct homa_account *account);
void homa_account_add(struct homa_account *account, enum homa_memory kind,
		      long bytes);
long homa_account_room(const struct homa_account *account, enum homa_memory kind);

static inline long homa_account_used(const struct homa_account *account,
				     enum homa_memory kind)
{
	return atomic_long_read(&account->used[kind]);
}

#endif /* _HOMA_ACCOUNT_H */

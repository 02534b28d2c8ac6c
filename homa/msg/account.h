/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Kernel memory that sockets hold, summed for each user in each memory cgroup,
 * for each cgroup above that, and for the host.
 *
 * The cgroup's own charge cannot do this job. It is never refused in softirq, and it
 * does not tell memory that is full of page cache from memory that is full of packets.
 */
#ifndef _HOMA_ACCOUNT_H
#define _HOMA_ACCOUNT_H

#include "../base/compat.h"

/* Accounts are shared among CPUs, so they count each socket in whole units. A socket
 * may always hold less than one unit, so it still works when others fill the account.
 */
#define HOMA_ACCOUNT_UNIT	SZ_16K

enum homa_memory {
	HOMA_UNREAD,		/* packets and requests that await a reader */
	HOMA_MESSAGES,		/* those being sent, and any being gathered */
	HOMA_CLOSED,		/* a unit for each closed socket that has responses */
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
void homa_account_add(struct homa_account *account, enum homa_memory kind, long bytes);
long homa_account_limit(const struct homa_account *account, enum homa_memory kind);
long homa_account_room(const struct homa_account *account, enum homa_memory kind);

static inline long homa_account_used(const struct homa_account *account,
				     enum homa_memory kind)
{
	return atomic_long_read(&account->used[kind]);
}

static inline bool homa_account_is_within(const struct homa_account *account,
					  enum homa_memory kind)
{
	return homa_account_used(account, kind) <= homa_account_room(account, kind);
}

#endif /* _HOMA_ACCOUNT_H */

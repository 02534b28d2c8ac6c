// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/hashtable.h>
#include <linux/memcontrol.h>

#include "account.h"

/* Each kind of memory gets one part in so many of the host's RAM or a cgroup's limit. */
#define HOMA_UNREAD_OF_HOST	8
#define HOMA_UNREAD_OF_CGROUP	4
#define HOMA_MESSAGES_OF_HOST	2
#define HOMA_CLOSED_OF_HOST	8

static DEFINE_HASHTABLE(homa_accounts, 8);
static DEFINE_SPINLOCK(homa_accounts_lock);

/* This keeps an account from being found before it has its parent. */
static DEFINE_MUTEX(homa_accounts_mutex);

/* The root cgroup is the host, for which we use NULL as sockets do. */
static struct mem_cgroup *memcg_above(struct mem_cgroup *memcg)
{
	memcg = parent_mem_cgroup(memcg);
	return memcg && parent_mem_cgroup(memcg) ? memcg : NULL;
}

/* Sets *@is_new if the account has yet to be given its parent. */
static struct homa_account *hold(struct mem_cgroup *memcg, kuid_t uid, bool *is_new)
{
	unsigned long key = (unsigned long)memcg + __kuid_val(uid);
	struct homa_account *account, *spare;

	spare = kzalloc(sizeof(*spare), GFP_KERNEL);
	if (!spare)
		return NULL;
	spin_lock_bh(&homa_accounts_lock);
	hash_for_each_possible(homa_accounts, account, hash, key)
		if (account->memcg == memcg && uid_eq(account->uid, uid))
			break;
	*is_new = !account;
	if (*is_new) {
		swap(account, spare);
		account->memcg = memcg;
		account->uid = uid;
		hash_add(homa_accounts, &account->hash, key);
	}
	account->refs++;
	spin_unlock_bh(&homa_accounts_lock);
	kfree(spare);
	return account;
}

struct homa_account *homa_account_get(const struct sock *sk)
{
	struct mem_cgroup *memcg = homa_memcg_of(sk);
	struct homa_account *user, *account;
	bool is_new;

	mutex_lock(&homa_accounts_mutex);
	user = hold(memcg, sk->sk_uid, &is_new);
	account = user;
	while (account && is_new && (account == user || memcg)) {
		if (account != user)
			memcg = memcg_above(memcg);
		account->parent = hold(memcg, INVALID_UID, &is_new);
		account = account->parent;
	}
	if (!account)
		homa_account_put(user);
	mutex_unlock(&homa_accounts_mutex);
	return account ? user : NULL;
}

void homa_account_put(struct homa_account *account)
{
	struct homa_account *parent;

	spin_lock_bh(&homa_accounts_lock);
	for (; account && !--account->refs; account = parent) {
		parent = account->parent;
		hash_del(&account->hash);
		kfree(account);
	}
	spin_unlock_bh(&homa_accounts_lock);
}

noinline void homa_account_add(struct homa_account *account, enum homa_memory kind, long bytes)
{
	for (; account; account = account->parent)
		atomic_long_add(bytes, &account->used[kind]);
}

/* Only unread memory needs a limit for each cgroup. The other kinds are allocated in
 * system calls, where the cgroup enforces its own limit.
 */
static long limit_of(const struct homa_account *account, enum homa_memory kind)
{
	unsigned long pages = totalram_pages();

	if (kind == HOMA_MESSAGES)
		pages /= HOMA_MESSAGES_OF_HOST;
	else if (kind == HOMA_CLOSED)
		pages /= HOMA_CLOSED_OF_HOST;
	else if (!account->memcg)
		pages /= HOMA_UNREAD_OF_HOST;
#ifdef CONFIG_MEMCG
	else
		pages = min3(pages, READ_ONCE(account->memcg->memory.max) / HOMA_UNREAD_OF_CGROUP,
			     READ_ONCE(account->memcg->memory.high) / HOMA_UNREAD_OF_CGROUP);
#endif
	return min_t(unsigned long, pages, LONG_MAX >> PAGE_SHIFT) << PAGE_SHIFT;
}

/* Returns the tightest limit above a user's account. */
noinline long homa_account_limit(const struct homa_account *account, enum homa_memory kind)
{
	long limit = LONG_MAX;

	while ((account = account->parent))
		limit = min(limit, limit_of(account, kind));
	return limit;
}

/* Returns what is left of the tightest limit above a user's account. Callers let the
 * user hold no more than that, so that at least as much remains for the others.
 */
noinline long homa_account_room(const struct homa_account *account, enum homa_memory kind)
{
	long room = LONG_MAX;

	while ((account = account->parent))
		room = min(room, limit_of(account, kind) -
				 homa_account_used(account, kind));
	return room;
}

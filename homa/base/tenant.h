/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The operator's policy: which tenants there are, and which sockets belong to each. */
#ifndef _HOMA_BASE_TENANT_H
#define _HOMA_BASE_TENANT_H

#include <linux/hashtable.h>
#include <linux/jump_label.h>

#include "../policy/fair.h"
#include "namespace.h"

struct cgroup;

/* These are in the order of their netlink attributes. */
enum homa_usage {
	HOMA_U_SENT_BYTES,
	HOMA_U_RECEIVED_BYTES,
	HOMA_U_CLIENT_RPCS,
	HOMA_U_SERVER_RPCS,
	HOMA_U_SEND_WAIT,
	HOMA_U_RECEIVE_WAIT,
	HOMA_NUM_USAGES,
};

/* What lasts of a tenant while its rule changes. It is freed after a grace period. */
struct homa_tenant {
	u64 __percpu *usage;
	u32 index;		/* small, and used again */
	u64 serial;		/* never 0, and never used again */
	struct rcu_head rcu;

	/* Under homa_policy_lock */
	const struct homa_rule *rule;	/* the one in force; NULL until it has one */
	u32 sockets;		/* when they were last counted */
};

/* A rule is constant once it is in force, and is freed after a grace period. */
struct homa_rule {
	struct homa_terms terms;
	struct homa_tenant *tenant;
	struct hlist_node by_name;
	struct hlist_node by_place;
	struct rcu_head rcu;
	const void *source;	/* what to blame for a conflict, while it is a draft */
	bool is_namespace;
	u64 cookie;		/* of that */
	char name[HOMA_MAX_TENANT_NAME + 1];
	char place[];		/* its cgroup's path, or its namespace's name */
};

/* Each change drafts a whole new policy, so that it can fail with no effect. */
struct homa_policy {
	u64 name;
	u32 count;
	DECLARE_HASHTABLE(by_name, 10);
	DECLARE_HASHTABLE(by_place, 10);
};

#define homa_for_each_rule(policy, bucket, rule) \
	hash_for_each((policy)->by_name, bucket, rule, by_name)

/* This is on while there is a tenant. */
DECLARE_STATIC_KEY_FALSE(homa_policed);

/* This is for the next two, and for giving sockets their rules. No other mutex is held with it. */
extern struct mutex homa_policy_lock;
extern struct homa_policy *homa_policy_in_force;
extern struct xarray homa_tenants;	/* by index */

static inline void homa_use(const struct homa_rule *rule, enum homa_usage usage, u64 amount)
{
	if (rule)
		this_cpu_add(rule->tenant->usage[usage], amount);
}

/* Short messages are charged for in lumps of this size, so that most take no lock. */
#define HOMA_SETTLE_BYTES	SZ_2K

/* Add @cost to what is @unpaid. Returns all of that once it is a lump, or else 0. */
static inline u32 homa_run_up(atomic_t *unpaid, u32 cost)
{
	return atomic_add_return(cost, unpaid) < HOMA_SETTLE_BYTES ? 0 : atomic_xchg(unpaid, 0);
}

static inline struct homa_moment homa_moment(u64 now)
{
	return (struct homa_moment) { now, ktime_mono_to_real(now) };
}

struct homa_policy *homa_policy_alloc(void);
void homa_policy_free(struct homa_policy *policy);
struct homa_rule *homa_rule_alloc(const char *name, const char *place);
struct homa_rule *homa_policy_find(const struct homa_policy *policy, const char *name);
struct homa_rule *homa_policy_rival(const struct homa_policy *policy, const struct homa_rule *rule);
int homa_policy_add(struct homa_policy *draft, struct homa_rule *rule);
struct homa_policy *homa_policy_enact(struct homa_policy *draft);
const struct homa_rule *homa_policy_match(const struct homa_net *hn, struct cgroup *cgroup);
void homa_policy_note_use(struct homa_net *hn, const struct homa_rule *rule);
u64 homa_policy_confines(const struct homa_net *hn, const struct homa_net *own,
			 struct cgroup *cgroup);
u64 homa_tenant_usage(const struct homa_tenant *tenant, enum homa_usage usage);
int homa_policy_start(void);
void homa_policy_stop(void);

#endif /* _HOMA_BASE_TENANT_H */

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/jhash.h>

#include "compat.h"
#include "tenant.h"

DEFINE_STATIC_KEY_FALSE(homa_policed);
DEFINE_MUTEX(homa_policy_lock);		/* see tenant.h */
DEFINE_XARRAY_ALLOC(homa_tenants);
struct homa_policy *homa_policy_in_force;

/* This gives out serials and versions, and names each policy. */
static u64 homa_policy_clock;

static u32 text_hash(const char *text)
{
	return jhash(text, strlen(text), 0);
}

struct homa_policy *homa_policy_alloc(void)
{
	return kvzalloc(sizeof(struct homa_policy), GFP_KERNEL);
}

static struct homa_tenant *tenant_alloc(void)
{
	struct homa_tenant *tenant = kzalloc(sizeof(*tenant), GFP_KERNEL);

	if (!tenant)
		return NULL;
	tenant->serial = ++homa_policy_clock;
	tenant->usage = __alloc_percpu(HOMA_NUM_USAGES * sizeof(u64), sizeof(u64));
	if (tenant->usage &&
	    !xa_alloc(&homa_tenants, &tenant->index, tenant, xa_limit_31b, GFP_KERNEL))
		return tenant;
	free_percpu(tenant->usage);
	kfree(tenant);
	return NULL;
}

static void tenant_free(struct rcu_head *rcu)
{
	struct homa_tenant *tenant = container_of(rcu, struct homa_tenant, rcu);

	free_percpu(tenant->usage);
	kfree(tenant);
}

/* No socket may still have one of its rules. A tenant goes too, unless another rule has it. */
void homa_policy_free(struct homa_policy *policy)
{
	struct hlist_node *next;
	struct homa_rule *rule;
	int bucket;

	lockdep_assert_held(&homa_policy_lock);
	hash_for_each_safe(policy->by_name, bucket, next, rule, by_name) {
		if (!rule->tenant->rule || rule->tenant->rule == rule) {
			xa_erase(&homa_tenants, rule->tenant->index);
			call_rcu(&rule->tenant->rcu, tenant_free);
		}
		kfree_rcu(rule, rcu);
	}
	kvfree(policy);
}

struct homa_rule *homa_rule_alloc(const char *name, const char *place)
{
	size_t size = strlen(place) + 1;
	struct homa_rule *rule = kzalloc(struct_size(rule, place, size), GFP_KERNEL);

	if (!rule)
		return NULL;
	strscpy(rule->name, name, sizeof(rule->name));
	memcpy(rule->place, place, size);
	return rule;
}

struct homa_rule *homa_policy_find(const struct homa_policy *policy, const char *name)
{
	struct homa_rule *rule;

	hash_for_each_possible(policy->by_name, rule, by_name, text_hash(name))
		if (!strcmp(rule->name, name))
			break;
	return rule;
}

static struct homa_rule *find_by_cookie(const struct homa_policy *policy, u64 cookie)
{
	struct homa_rule *rule;

	hash_for_each_possible(policy->by_place, rule, by_place, (u32)cookie)
		if (cookie && rule->cookie == cookie)
			break;
	return rule;
}

static struct homa_rule *find_by_path(const struct homa_policy *policy, const char *path)
{
	struct homa_rule *rule;

	hash_for_each_possible(policy->by_place, rule, by_place, text_hash(path))
		if (!rule->is_namespace && !strcmp(rule->place, path))
			break;
	return rule;
}

/* Returns the rule that has the same cgroup or namespace, if any. */
struct homa_rule *homa_policy_rival(const struct homa_policy *policy, const struct homa_rule *rule)
{
	return rule->is_namespace ? find_by_cookie(policy, rule->cookie) :
				    find_by_path(policy, rule->place);
}

/* On success @draft owns @rule, whose name and place must be new to it. */
int homa_policy_add(struct homa_policy *draft, struct homa_rule *rule)
{
	const struct homa_rule *old = homa_policy_find(homa_policy_in_force, rule->name);

	lockdep_assert_held(&homa_policy_lock);
	rule->tenant = old ? old->tenant : tenant_alloc();
	if (!rule->tenant)
		return -ENOMEM;
	rule->terms.version = old ? old->terms.version : 0;
	if (!old || memcmp(&rule->terms, &old->terms, sizeof(rule->terms)))
		rule->terms.version = ++homa_policy_clock;
	hash_add(draft->by_name, &rule->by_name, text_hash(rule->name));
	hash_add(draft->by_place, &rule->by_place,
		 rule->is_namespace ? (u32)rule->cookie : text_hash(rule->place));
	draft->count++;
	return 0;
}

/* Returns the old policy. Free that once each socket has been matched again. */
struct homa_policy *homa_policy_enact(struct homa_policy *draft)
{
	struct homa_rule *rule;
	int bucket;

	lockdep_assert_held(&homa_policy_lock);
	homa_for_each_rule(draft, bucket, rule)
		rule->tenant->rule = rule;
	draft->name = ++homa_policy_clock;
	swap(draft, homa_policy_in_force);
	return draft;
}

/* A tenant can make paths of any depth and length, so this looks only as far as rules can. */
static const struct homa_rule *match_cgroup(struct cgroup *cgroup)
{
	static char path[HOMA_MAX_TENANT_PLACE + 2];
	const struct homa_rule *rule = NULL;
	int level;

	for (level = HOMA_MAX_CGROUP_DEPTH; level >= 0 && !rule; level--)
		if (homa_cgroup_path_at(cgroup, level, path, sizeof(path)))
			rule = find_by_path(homa_policy_in_force, path);
	return rule;
}

/* Returns the rule for a socket that was made in this namespace and cgroup, or NULL. */
const struct homa_rule *homa_policy_match(const struct homa_net *hn, struct cgroup *cgroup)
{
	const struct homa_rule *rule;
	int i;

	lockdep_assert_held(&homa_policy_lock);
	if (!homa_policy_in_force->count)
		return NULL;
	rule = find_by_cookie(homa_policy_in_force, hn->net->net_cookie);
	for (i = HOMA_MAX_LINEAGE - 1; i >= 0 && !rule; i--)
		rule = find_by_cookie(homa_policy_in_force, hn->lineage[i]);
	return rule ?: match_cgroup(cgroup);
}

/* A socket of the namespace has been given @rule. A change of policy does that to all of them,
 * so only those under one policy are compared.
 */
void homa_policy_note_use(struct homa_net *hn, const struct homa_rule *rule)
{
	u64 user = rule ? rule->tenant->serial : 0;

	lockdep_assert_held(&homa_policy_lock);
	if (hn->use.policy == homa_policy_in_force->name && hn->use.tenant != user)
		hn->use.mixed = true;
	hn->use.policy = homa_policy_in_force->name;
	hn->use.tenant = user;
}

/* A reader in @own and @cgroup looks at @hn. Returns the serial of the reader's tenant if @hn has
 * had other users, or else 0.
 */
u64 homa_policy_confines(const struct homa_net *hn, const struct homa_net *own,
			 struct cgroup *cgroup)
{
	const struct homa_rule *rule;
	u64 serial = 0;

	mutex_lock(&homa_policy_lock);
	rule = homa_policy_match(own, cgroup);
	if (rule && hn->use.policy && (hn->use.mixed || hn->use.tenant != rule->tenant->serial))
		serial = rule->tenant->serial;
	mutex_unlock(&homa_policy_lock);
	return serial;
}

u64 homa_tenant_usage(const struct homa_tenant *tenant, enum homa_usage usage)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(tenant->usage, cpu)[usage]);
	return sum;
}

int homa_policy_start(void)
{
	homa_policy_in_force = homa_policy_alloc();
	if (!homa_policy_in_force)
		return -ENOMEM;
	homa_policy_in_force->name = ++homa_policy_clock;
	return 0;
}

void homa_policy_stop(void)
{
	mutex_lock(&homa_policy_lock);
	homa_policy_free(homa_policy_in_force);
	mutex_unlock(&homa_policy_lock);
	rcu_barrier();
}

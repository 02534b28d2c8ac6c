// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The netlink commands for tenants. Only the host's administrator gets this far. */
#include <linux/ctype.h>

#include "../rpc/roll.h"
#include "netlink.h"

static const struct nla_policy homa_tenant_attrs[HOMA_TENANT_A_PATHS + 1] = {
	[HOMA_TENANT_A_NAME] = { .type = NLA_NUL_STRING, .len = HOMA_MAX_TENANT_NAME },
	[HOMA_TENANT_A_CGROUP] = { .type = NLA_NUL_STRING, .len = HOMA_MAX_TENANT_PLACE },
	[HOMA_TENANT_A_NETNS_COOKIE] = { .type = NLA_U64 },
	[HOMA_TENANT_A_NETNS_NAME] = { .type = NLA_NUL_STRING, .len = HOMA_MAX_TENANT_PLACE },
	[HOMA_TENANT_A_WEIGHT] = NLA_POLICY_RANGE(NLA_U32, 1, HOMA_MAX_WEIGHT),
	[HOMA_TENANT_A_RATE] = { .type = NLA_U64 },
	[HOMA_TENANT_A_LOW_PRIORITY] = NLA_POLICY_MAX(NLA_U8, HOMA_PRIORITIES - 1),
	[HOMA_TENANT_A_HIGH_PRIORITY] = NLA_POLICY_MAX(NLA_U8, HOMA_PRIORITIES - 1),
	[HOMA_TENANT_A_PERIOD_US] = { .type = NLA_U32 },
	[HOMA_TENANT_A_WINDOWS] = { .type = NLA_BINARY,
				    .len = sizeof_field(struct homa_terms, windows) },
	[HOMA_TENANT_A_PATHS] = { .type = NLA_U64 },
};

const struct nla_policy homa_set_tenants_attrs[HOMA_A_REPLACE + 1] = {
	[HOMA_A_TENANT] = NLA_POLICY_NESTED(homa_tenant_attrs),
	[HOMA_A_REPLACE] = { .type = NLA_FLAG },
};

const struct nla_policy homa_del_tenant_attrs[HOMA_A_NAME + 1] = {
	[HOMA_A_NAME] = { .type = NLA_NUL_STRING, .len = HOMA_MAX_TENANT_NAME },
};

static int refuse(struct netlink_ext_ack *extack, const struct nlattr *attr, int err,
		  const char *why)
{
	NL_SET_BAD_ATTR(extack, attr);
	extack->_msg = why;
	return err;
}

static bool is_name(const char *name)
{
	const char *c = name;

	while (isascii(*c) && (isalnum(*c) || *c == '.' || *c == '-' || *c == '_'))
		c++;
	return c != name && !*c;
}

/* Paths are compared as text, so any other form would silently match nothing. */
static bool is_cgroup_path(const char *path)
{
	const char *end;
	int depth = 0;

	if (!strcmp(path, "/"))
		return true;
	for (; *path == '/' && depth++ < HOMA_MAX_CGROUP_DEPTH; path = end) {
		end = strchrnul(++path, '/');
		if (end - path <= 2 && !strncmp(path, "..", end - path))
			return false;
	}
	return depth && !*path;
}

static void read_terms(struct nlattr **attrs, struct homa_terms *terms)
{
	const struct nlattr *windows = attrs[HOMA_TENANT_A_WINDOWS];

	if (attrs[HOMA_TENANT_A_WEIGHT])
		terms->weight = nla_get_u32(attrs[HOMA_TENANT_A_WEIGHT]);
	if (attrs[HOMA_TENANT_A_RATE])
		terms->rate = nla_get_u64(attrs[HOMA_TENANT_A_RATE]);
	if (attrs[HOMA_TENANT_A_LOW_PRIORITY])
		terms->low_priority = nla_get_u8(attrs[HOMA_TENANT_A_LOW_PRIORITY]);
	if (attrs[HOMA_TENANT_A_HIGH_PRIORITY])
		terms->high_priority = nla_get_u8(attrs[HOMA_TENANT_A_HIGH_PRIORITY]);
	if (attrs[HOMA_TENANT_A_PERIOD_US])
		terms->period_us = nla_get_u32(attrs[HOMA_TENANT_A_PERIOD_US]);
	if (attrs[HOMA_TENANT_A_PATHS])
		terms->paths = nla_get_u64(attrs[HOMA_TENANT_A_PATHS]);
	if (windows)
		terms->num_windows = nla_memcpy(terms->windows, windows, sizeof(terms->windows)) /
				     sizeof(*terms->windows);
}

static struct homa_rule *copy_rule(const struct homa_rule *old, const char *place)
{
	struct homa_rule *rule = homa_rule_alloc(old->name, place);

	if (rule) {
		memcpy(&rule->terms, &old->terms, sizeof(rule->terms));
		rule->is_namespace = old->is_namespace;
		rule->cookie = old->cookie;
	}
	return rule;
}

/* Returns why a tenant's attributes cannot stand, or NULL. */
static const char *attrs_fault(struct nlattr **attrs, bool is_new)
{
	const struct nlattr *cgroup = attrs[HOMA_TENANT_A_CGROUP];
	const struct nlattr *cookie = attrs[HOMA_TENANT_A_NETNS_COOKIE];
	const struct nlattr *windows = attrs[HOMA_TENANT_A_WINDOWS];

	if ((cgroup && cookie) || (is_new && !cgroup && !cookie))
		return "a tenant needs either a cgroup or a namespace";
	if (attrs[HOMA_TENANT_A_NETNS_NAME] && !cookie)
		return "a namespace's name needs its cookie";
	if (cgroup && !IS_ENABLED(CONFIG_SOCK_CGROUP_DATA))
		return "this kernel does not record the cgroups of sockets";
	if (cgroup && !is_cgroup_path(nla_data(cgroup)))
		return "the cgroup's path is not of the form /a/b, or is over 16 deep";
	if (windows && nla_len(windows) % sizeof(struct homa_time_window))
		return "the windows are cut short";
	return NULL;
}

/* @old may be NULL. */
static struct homa_rule *read_rule(struct nlattr **attrs, const struct homa_rule *old)
{
	const struct nlattr *cookie = attrs[HOMA_TENANT_A_NETNS_COOKIE];
	const struct nlattr *place = attrs[HOMA_TENANT_A_CGROUP];
	bool moves = place || cookie;
	struct homa_rule *rule;

	place = place ?: attrs[HOMA_TENANT_A_NETNS_NAME];
	if (moves)
		rule = homa_rule_alloc(nla_data(attrs[HOMA_TENANT_A_NAME]),
				       place ? nla_data(place) : "");
	else
		rule = copy_rule(old, old->place);
	if (!rule)
		return NULL;
	if (moves) {
		memcpy(&rule->terms, old ? &old->terms : &homa_common_terms, sizeof(rule->terms));
		rule->is_namespace = cookie;
		rule->cookie = cookie ? nla_get_u64(cookie) : 0;
	}
	read_terms(attrs, &rule->terms);
	return rule;
}

/* This takes over @rule, which may be NULL for lack of memory. */
static int add_rule(struct homa_policy *draft, struct homa_rule *rule,
		    struct netlink_ext_ack *extack)
{
	const struct homa_rule *rival = rule ? homa_policy_rival(draft, rule) : NULL;
	const char *fault = rule ? homa_terms_fault(&rule->terms) : NULL;
	int err;

	if (!rule)
		return -ENOMEM;
	if (fault)
		err = refuse(extack, rule->source, -EINVAL, fault);
	else if (rival)
		err = refuse(extack, rule->source ?: rival->source, -EEXIST,
			     "another tenant has that cgroup or namespace");
	else if (draft->count == HOMA_MAX_TENANTS)
		err = refuse(extack, rule->source, -ENOSPC, "there are too many tenants");
	else
		err = homa_policy_add(draft, rule);
	if (err)
		kfree(rule);
	return err;
}

static int add_tenant(struct homa_policy *draft, const struct nlattr *nest, struct genl_info *info)
{
	struct nlattr *attrs[ARRAY_SIZE(homa_tenant_attrs)], *name;
	const struct homa_rule *old = NULL;
	struct homa_rule *rule;
	const char *fault;
	int err;

	err = nla_parse_nested(attrs, ARRAY_SIZE(attrs) - 1, nest, homa_tenant_attrs, info->extack);
	if (err)
		return err;
	name = attrs[HOMA_TENANT_A_NAME];
	if (!name || !is_name(nla_data(name)))
		return refuse(info->extack, nest, -EINVAL,
			      "a tenant needs a name of letters, digits, '.', '-' and '_'");
	if (homa_policy_find(draft, nla_data(name)))
		return refuse(info->extack, nest, -EEXIST, "that tenant is given twice");
	if (!info->attrs[HOMA_A_REPLACE])
		old = homa_policy_find(homa_policy_in_force, nla_data(name));
	fault = attrs_fault(attrs, !old);
	if (fault)
		return refuse(info->extack, nest, -EINVAL, fault);
	rule = read_rule(attrs, old);
	if (rule)
		rule->source = nest;
	return add_rule(draft, rule, info->extack);
}

/* Add the tenants in force that @draft lacks, but for the one that is @leaving. */
static int keep_others(struct homa_policy *draft, const struct homa_rule *leaving,
		       struct netlink_ext_ack *extack)
{
	const struct homa_rule *old;
	int bucket, err;

	homa_for_each_rule(homa_policy_in_force, bucket, old) {
		if (old == leaving || homa_policy_find(draft, old->name))
			continue;
		err = add_rule(draft, copy_rule(old, old->place), extack);
		if (err)
			return err;
	}
	return 0;
}

static int draft_set(struct homa_policy *draft, struct genl_info *info)
{
	const struct nlattr *attr;
	int left, err;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left) {
		err = nla_type(attr) == HOMA_A_TENANT ? add_tenant(draft, attr, info) : 0;
		if (err)
			return err;
	}
	return info->attrs[HOMA_A_REPLACE] ? 0 : keep_others(draft, NULL, info->extack);
}

static int draft_removal(struct homa_policy *draft, struct genl_info *info)
{
	const struct nlattr *name = info->attrs[HOMA_A_NAME];
	const struct homa_rule *rule;

	rule = name ? homa_policy_find(homa_policy_in_force, nla_data(name)) : NULL;
	if (!rule)
		return refuse(info->extack, name, name ? -ENOENT : -EINVAL,
			      "no tenant has that name");
	return keep_others(draft, rule, info->extack);
}

int homa_change_tenants(struct sk_buff *skb, struct genl_info *info)
{
	struct homa_policy *draft;
	int err;

	if (!net_eq(genl_info_net(info), &init_net))
		return refuse(info->extack, NULL, -EPERM, "only the host can change the policy");
	draft = homa_policy_alloc();
	if (!draft)
		return -ENOMEM;
	mutex_lock(&homa_policy_lock);
	err = info->genlhdr->cmd == HOMA_CMD_SET_TENANTS ? draft_set(draft, info) :
							   draft_removal(draft, info);
	if (err)
		homa_policy_free(draft);
	else
		homa_roll_apply(draft);
	mutex_unlock(&homa_policy_lock);
	return err;
}

static int put_tenant_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, HOMA_TENANT_A_PAD);
}

static bool put_terms(struct sk_buff *skb, const struct homa_terms *terms)
{
	return nla_put_u32(skb, HOMA_TENANT_A_WEIGHT, terms->weight) ||
	       put_tenant_u64(skb, HOMA_TENANT_A_RATE, terms->rate) ||
	       nla_put_u8(skb, HOMA_TENANT_A_LOW_PRIORITY, terms->low_priority) ||
	       nla_put_u8(skb, HOMA_TENANT_A_HIGH_PRIORITY, terms->high_priority) ||
	       nla_put_u32(skb, HOMA_TENANT_A_PERIOD_US, terms->period_us) ||
	       nla_put(skb, HOMA_TENANT_A_WINDOWS, terms->num_windows * sizeof(*terms->windows),
		       terms->windows) ||
	       put_tenant_u64(skb, HOMA_TENANT_A_PATHS, terms->paths);
}

static bool put_tenant(struct sk_buff *skb, struct netlink_callback *cb, void *object)
{
	struct nlattr *nest = nla_nest_start(skb, HOMA_A_TENANT);
	const struct homa_tenant *tenant = object;
	const struct homa_rule *rule = tenant->rule;
	int i;

	if (!nest || nla_put_string(skb, HOMA_TENANT_A_NAME, rule->name) ||
	    nla_put_string(skb, rule->is_namespace ? HOMA_TENANT_A_NETNS_NAME :
						     HOMA_TENANT_A_CGROUP, rule->place) ||
	    (rule->is_namespace && put_tenant_u64(skb, HOMA_TENANT_A_NETNS_COOKIE, rule->cookie)) ||
	    put_terms(skb, &rule->terms) ||
	    put_tenant_u64(skb, HOMA_TENANT_A_SOCKETS, tenant->sockets))
		return true;
	for (i = 0; i < HOMA_NUM_USAGES; i++)
		if (put_tenant_u64(skb, HOMA_TENANT_A_SENT_BYTES + i, homa_tenant_usage(tenant, i)))
			return true;
	nla_nest_end(skb, nest);
	return false;
}

int homa_dump_tenants(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct homa_tenant *tenant;
	unsigned long index;

	if (!net_eq(sock_net(skb->sk), &init_net))
		return -EPERM;
	mutex_lock(&homa_policy_lock);
	if (!cb->args[0])
		homa_roll_count();
	xa_for_each_start(&homa_tenants, index, tenant, cb->args[0]) {
		if (homa_put_message(skb, cb, put_tenant, tenant))
			break;
		cb->args[0] = index + 1;
	}
	mutex_unlock(&homa_policy_lock);
	return skb->len;
}

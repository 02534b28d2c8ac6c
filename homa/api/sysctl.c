// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The settings under net.homa. */
#include "../base/compat.h"
#include "../net/udp.h"
#include "../rpc/events.h"
#include "api.h"

struct homa_sysctl {
	const char *name;
	u16 offset;
	u16 size;
	int min;
	int max;
	bool inherited;		/* it describes the network, which containers share */
	bool guarded;		/* it could take switch priorities from others */
};

#define SETTING(field, ...) \
	{ #field, offsetof(struct homa_settings, field), \
	  sizeof_field(struct homa_settings, field), __VA_ARGS__ }

static const struct homa_sysctl homa_sysctls[] = {
	SETTING(link_mbps, 0, 10000000),
	SETTING(unsched_bytes, 0, HOMA_WIRE_MAX_MESSAGE),
	SETTING(window, 0, SZ_16M),
	SETTING(max_incoming, 0, SZ_1G),
	SETTING(max_gso_size, 0, HOMA_WIRE_MAX_MESSAGE),
	SETTING(num_priorities, 1, HOMA_PRIORITIES, .inherited = true, .guarded = true),
	SETTING(priority_map, 0, HOMA_PRIORITIES - 1, .inherited = true, .guarded = true),
	SETTING(unsched_cutoffs, 0, INT_MAX),
	SETTING(poll_usecs, 0, USEC_PER_SEC),
	SETTING(timeout_ticks, 0, 3600 * MSEC_PER_SEC),
	SETTING(wmem_max, 1, INT_MAX),
	SETTING(require_checksum, 0, 1),
	SETTING(udp_port, 0, U16_MAX, .inherited = true),
	SETTING(spray, 0, 1, .inherited = true),
};

/* All namespaces but the host's. The lock comes after the host's config_lock, and before theirs. */
static LIST_HEAD(homa_heirs);
static DEFINE_MUTEX(homa_heirs_lock);

static int *setting_of(struct homa_net *hn, const struct homa_sysctl *sysctl)
{
	return (void *)&hn->settings + sysctl->offset;
}

static void store_setting(struct homa_net *hn, const struct homa_sysctl *sysctl, const int *values)
{
	size_t i;

	lockdep_assert_held(&hn->config_lock);
	for (i = 0; i < sysctl->size / sizeof(int); i++)
		WRITE_ONCE(setting_of(hn, sysctl)[i], READ_ONCE(values[i]));
	/* Whoever sees the new generation sees the new values. */
	smp_store_release(&hn->settings.generation, hn->settings.generation + 1);
}

/* @offset is that of a setting. */
static unsigned long bit_for(size_t offset)
{
	static_assert(sizeof(struct homa_settings) / sizeof(int) <= BITS_PER_LONG);
	return BIT(offset / sizeof(int));
}

/* A namespace that has no use for Homa gets no open port. One that cannot have the port shows 0. */
static void open_inherited_port(struct homa_net *hn)
{
	int port = homa_setting(homa_net(&init_net), udp_port), err;

	lockdep_assert_held(&hn->config_lock);
	if (!hn->used || hn->own_settings & bit_for(offsetof(struct homa_settings, udp_port)))
		return;
	err = homa_input_set_udp_port(hn, port);
	if (err) {
		pr_warn_ratelimited("homa: a namespace cannot open the host's UDP port %d: %pe\n",
				    port, ERR_PTR(err));
		homa_input_set_udp_port(hn, 0);
	}
	WRITE_ONCE(hn->settings.udp_port, hn->server_port.number);
}

static void inherit(struct homa_net *hn)
{
	const struct homa_sysctl *sysctl;
	size_t i;

	mutex_lock_nested(&hn->config_lock, SINGLE_DEPTH_NESTING);
	for (i = 0; i < ARRAY_SIZE(homa_sysctls); i++) {
		sysctl = &homa_sysctls[i];
		if (sysctl->inherited && !(hn->own_settings & bit_for(sysctl->offset)))
			store_setting(hn, sysctl, setting_of(homa_net(&init_net), sysctl));
	}
	open_inherited_port(hn);
	mutex_unlock(&hn->config_lock);
}

static void pass_to_heirs(void)
{
	struct homa_net *hn;

	mutex_lock(&homa_heirs_lock);
	list_for_each_entry(hn, &homa_heirs, heir_node)
		inherit(hn);
	mutex_unlock(&homa_heirs_lock);
}

/* The namespace is getting a socket. */
void homa_sysctl_use(struct homa_net *hn)
{
	if (homa_setting(homa_net(&init_net), udp_port))
		homa_udp_load(hn->net);
	mutex_lock(&hn->config_lock);
	hn->used = true;
	open_inherited_port(hn);
	mutex_unlock(&hn->config_lock);
}

/* This works on a copy, so that a write that fails changes nothing. */
static int homa_sysctl_handler(homa_ctl_table *table, int write, void *buffer,
			       size_t *length, loff_t *pos)
{
	const struct homa_sysctl *sysctl = table->extra1;
	struct homa_net *hn = table->extra2;
	int values[HOMA_PRIORITIES], *setting = table->data;
	int min = sysctl->min, max = sysctl->max, err;
	struct ctl_table copy = {
		.data = values,
		.maxlen = sysctl->size,
		.extra1 = &min,
		.extra2 = &max,
	};

	if (write && sysctl->guarded && !capable(CAP_NET_ADMIN))
		return -EPERM;
	if (write && setting == &hn->settings.udp_port)
		homa_udp_load(hn->net);
	mutex_lock(&hn->config_lock);
	memcpy(values, setting, sysctl->size);
	err = proc_dointvec_minmax(&copy, write, buffer, length, pos);
	if (!err && write && setting == &hn->settings.udp_port)
		err = homa_input_set_udp_port(hn, values[0]);
	if (!err && write) {
		hn->own_settings |= bit_for(sysctl->offset);
		store_setting(hn, sysctl, values);
		if (sysctl->inherited && net_eq(hn->net, &init_net))
			pass_to_heirs();
	}
	mutex_unlock(&hn->config_lock);
	return err;
}

int homa_sysctl_init(struct homa_net *hn)
{
	size_t count = ARRAY_SIZE(homa_sysctls), i;
	struct ctl_table *table;

	mutex_init(&hn->config_lock);
	INIT_LIST_HEAD(&hn->heir_node);
	hn->settings = (struct homa_settings) {
		.num_priorities = HOMA_PRIORITIES,
		.priority_map = { 0, 1, 2, 3, 4, 5, 6, 7 },
		.wmem_max = 100000000,
		.spray = 1,
		.generation = 1,
	};

	/* Older kernels need an empty entry at the end. */
	table = kcalloc(count + 1, sizeof(*table), GFP_KERNEL);
	if (!table)
		return -ENOMEM;
	for (i = 0; i < count; i++)
		table[i] = (struct ctl_table) {
			.procname = homa_sysctls[i].name,
			.data = setting_of(hn, &homa_sysctls[i]),
			.maxlen = homa_sysctls[i].size,
			.mode = 0644,
			.proc_handler = homa_sysctl_handler,
			.extra1 = (void *)&homa_sysctls[i],
			.extra2 = hn,
		};
	hn->sysctls = homa_register_sysctls(hn->net, "net/homa", table, count);
	if (!hn->sysctls) {
		kfree(table);
		return -ENOMEM;
	}
	if (net_eq(hn->net, &init_net))
		return 0;
	mutex_lock(&homa_heirs_lock);
	list_add(&hn->heir_node, &homa_heirs);
	inherit(hn);
	mutex_unlock(&homa_heirs_lock);
	return 0;
}

void homa_sysctl_exit(struct homa_net *hn)
{
	const struct ctl_table *table = hn->sysctls->ctl_table_arg;

	mutex_lock(&homa_heirs_lock);
	list_del(&hn->heir_node);
	mutex_unlock(&homa_heirs_lock);
	unregister_net_sysctl_table(hn->sysctls);
	kfree(table);
}

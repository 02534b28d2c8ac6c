// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The settings under net.homa. */
#include "../base/compat.h"
#include "../rpc/events.h"
#include "api.h"

struct homa_sysctl {
	const char *name;
	u16 offset;
	u16 size;
	int min;
	int max;
};

#define SETTING(field, min, max) \
	{ #field, offsetof(struct homa_settings, field), \
	  sizeof_field(struct homa_settings, field), min, max }

static const struct homa_sysctl homa_sysctls[] = {
	SETTING(link_mbps, 0, 10000000),
	SETTING(unsched_bytes, 0, HOMA_WIRE_MAX_MESSAGE),
	SETTING(window, 0, SZ_16M),
	SETTING(max_incoming, 0, SZ_1G),
	SETTING(max_gso_size, 0, HOMA_WIRE_MAX_MESSAGE),
	SETTING(num_priorities, 1, HOMA_PRIORITIES),
	SETTING(priority_map, 0, HOMA_PRIORITIES - 1),
	SETTING(unsched_cutoffs, 0, INT_MAX),
	SETTING(poll_usecs, 0, USEC_PER_SEC),
	SETTING(timeout_ticks, 0, 3600 * MSEC_PER_SEC),
	SETTING(wmem_max, 1, INT_MAX),
	SETTING(require_checksum, 0, 1),
	SETTING(udp_port, 0, U16_MAX),
	SETTING(spray, 0, 1),
};

/* This works on a copy, so that a write that fails changes nothing. */
static int homa_sysctl_handler(homa_ctl_table *table, int write, void *buffer,
			       size_t *length, loff_t *pos)
{
	const struct homa_sysctl *sysctl = table->extra1;
	struct homa_net *hn = table->extra2;
	int values[HOMA_PRIORITIES], *setting = table->data;
	int min = sysctl->min, max = sysctl->max, err, i;
	struct ctl_table copy = {
		.data = values,
		.maxlen = sysctl->size,
		.extra1 = &min,
		.extra2 = &max,
	};

	mutex_lock(&hn->config_lock);
	memcpy(values, setting, sysctl->size);
	err = proc_dointvec_minmax(&copy, write, buffer, length, pos);
	if (!err && write && setting == &hn->settings.udp_port)
		err = homa_input_set_udp_port(hn, values[0]);
	if (!err && write) {
		for (i = 0; i < sysctl->size / sizeof(int); i++)
			WRITE_ONCE(setting[i], values[i]);
		/* Whoever sees the new generation sees the new values. */
		smp_store_release(&hn->settings.generation,
				  hn->settings.generation + 1);
	}
	mutex_unlock(&hn->config_lock);
	return err;
}

int homa_sysctl_init(struct homa_net *hn)
{
	size_t count = ARRAY_SIZE(homa_sysctls), i;
	struct ctl_table *table;

	mutex_init(&hn->config_lock);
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
			.data = (void *)&hn->settings + homa_sysctls[i].offset,
			.maxlen = homa_sysctls[i].size,
			.mode = 0644,
			.proc_handler = homa_sysctl_handler,
			.extra1 = (void *)&homa_sysctls[i],
			.extra2 = hn,
		};
	hn->sysctls = homa_register_sysctls(hn->net, "net/homa", table, count);
	if (hn->sysctls)
		return 0;
	kfree(table);
	return -ENOMEM;
}

void homa_sysctl_exit(struct homa_net *hn)
{
	const struct ctl_table *table = hn->sysctls->ctl_table_arg;

	unregister_net_sysctl_table(hn->sysctls);
	kfree(table);
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Shows the counters in /proc/net/homa_metrics. */
#include <linux/nsproxy.h>
#include <linux/proc_fs.h>
#include <linux/seq_file_net.h>

#include "compat.h"
#include "metrics.h"
#include "tenant.h"

#define COUNTER(name, text) { #name, text },
#define PER_TYPE(prefix, text) \
	{ prefix "DATA", text }, { prefix "GRANT", text }, \
	{ prefix "RESEND", text }, { prefix "RPC_UNKNOWN", text }, \
	{ prefix "BUSY", text }, { prefix "CUTOFFS", text }, \
	{ prefix "FREEZE", text }, { prefix "NEED_ACK", text }, \
	{ prefix "ACK", text }, { prefix "START_MSG", text },

static const struct {
	const char *name;
	const char *text;
} homa_counters[HOMA_NUM_COUNTERS] = {
	HOMA_COUNTERS(COUNTER)
	PER_TYPE("packets_sent_", "Packets of this type sent")
	PER_TYPE("packets_rcvd_", "Packets of this type received")
};

const char *homa_counter_name(enum homa_counter counter)
{
	return homa_counters[counter].name;
}

static u64 counter_on(const struct homa_net *hn, int counter, int cpu)
{
	return READ_ONCE(per_cpu_ptr(hn->metrics, cpu)->values[counter]);
}

u64 homa_counter_sum(const struct homa_net *hn, enum homa_counter counter)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += counter_on(hn, counter, cpu);
	return sum;
}

const char *homa_histogram_name(u8 which)
{
	static const char *const names[HOMA_NUM_HISTOGRAMS] = {
		[HOMA_WAIT_LINK] = "link",
		[HOMA_WAIT_GRANT] = "grant",
		[HOMA_WAIT_RESPONSE] = "response",
		[HOMA_WAIT_DATA] = "data",
		[HOMA_WAIT_SCHEDULER] = "scheduler",
		[HOMA_WAIT_POOL] = "pool",
		[HOMA_WAIT_READ] = "read",
		[HOMA_WAIT_REPLY] = "reply",
		[HOMA_H_LATENCY] = "latency",
	};

	return names[which];
}

void homa_histogram_sum(const struct homa_net *hn, u8 which, struct homa_histogram *total)
{
	const struct homa_histogram *part;
	int cpu, i;

	*total = (struct homa_histogram) {};
	for_each_possible_cpu(cpu) {
		part = &per_cpu_ptr(hn->metrics, cpu)->histograms[which];
		total->sum += READ_ONCE(part->sum);
		for (i = 0; i < HOMA_NUM_BUCKETS; i++)
			total->buckets[i] += READ_ONCE(part->buckets[i]);
	}
}

static void show_line(struct seq_file *seq, const char *name, u64 value,
		      const char *text)
{
	seq_printf(seq, "%-30s %20llu %s\n", name, value, text);
}

static int homa_metrics_show(struct seq_file *seq, void *unused)
{
	struct homa_net *hn = homa_net(seq_file_single_net(seq));
	struct cgroup *cgroup = homa_cgroup_of_current();
	bool confined = homa_policy_confines(hn, homa_net(current->nsproxy->net_ns), cgroup);
	int cpu, i;

	homa_cgroup_put(cgroup);
	if (confined && !file_ns_capable(seq->file, hn->net->user_ns, CAP_NET_ADMIN))
		return -EPERM;
	show_line(seq, "time_cycles", ktime_get_ns(), "The clock, in ns");
	show_line(seq, "cpu_khz", USEC_PER_SEC, "Its rate");
	for_each_possible_cpu(cpu) {
		show_line(seq, "core", cpu, "The CPU of the counters below");
		for (i = 0; i < HOMA_NUM_COUNTERS; i++)
			show_line(seq, homa_counters[i].name,
				  counter_on(hn, i, cpu), homa_counters[i].text);
	}
	return 0;
}

int homa_metrics_init(struct homa_net *hn)
{
	hn->metrics = alloc_percpu(struct homa_metrics);
	if (hn->metrics &&
	    proc_create_net_single("homa_metrics", 0444, hn->net->proc_net,
				   homa_metrics_show, NULL))
		return 0;
	free_percpu(hn->metrics);
	return -ENOMEM;
}

void homa_metrics_exit(struct homa_net *hn)
{
	remove_proc_entry("homa_metrics", hn->net->proc_net);
	free_percpu(hn->metrics);
}

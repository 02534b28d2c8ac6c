// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sysctls and counters. */
#include <sys/sysinfo.h>

#include "abi.h"

static const struct setting {
	const char *name;
	long initial, other;
	const char *too_big;
} settings[] = {
	{ "link_mbps", 0, 25000, "4294967296" },
	{ "unsched_bytes", 0, 60000, "2147483647" },
	{ "window", 0, 100000, "2147483647" },
	{ "max_incoming", 0, 480000, "4294967296" },
	{ "max_gso_size", 0, 10000, "2147483647" },
	{ "num_priorities", 8, 4, "9" },
	{ "poll_usecs", 0, 50, "2147483647" },
	{ "timeout_ticks", 0, 3000, "4294967296" },
	{ "wmem_max", 100000000, 2000000, "4294967296" },
	{ "require_checksum", 0, 1, "2" },
	{ "udp_port", 0, UDP_PORT, "65536" },
	{ "spray", 1, 0, "2" },
};

static void check_setting(const char *name, long expected)
{
	if (get_sysctl(name) != expected)
		FAIL("%s is %ld, not %ld", name, get_sysctl(name), expected);
}

static void check_refused(const char *name, const char *value)
{
	if (try_sysctl(name, value) >= 0 || errno != EINVAL)
		FAIL("%s=%s was not refused with EINVAL", name, value);
}

TEST(sysctls_are_range_checked_and_per_namespace)
{
	const struct setting *s, *end = settings + ARRAY_SIZE(settings);

	host_bare(1);
	for (s = settings; s < end; s++) {
		check_refused(s->name, "-1");
		check_refused(s->name, "fast");
		check_refused(s->name, s->too_big);
		check_setting(s->name, s->initial);
		set_sysctl(s->name, s->other);
		check_setting(s->name, s->other);
	}
	check_refused("num_priorities", "0");
	host_bare(2);
	for (s = settings; s < end; s++)
		check_setting(s->name, s->initial);
}

static void check_text(const char *path, const char *expected)
{
	char *text = read_file(path);

	if (strcmp(text, expected))
		FAIL("%s holds %s", path, text);
	free(text);
}

TEST(a_refused_list_changes_no_entry)
{
	host_bare(1);
	check_refused("priority_map", "7 6 5 4 3 2 1 8");
	check_text("/proc/sys/net/homa/priority_map", "0\t1\t2\t3\t4\t5\t6\t7\n");
	OK(try_sysctl("priority_map", "0 0 1 1 2 2 3 3"));
	check_text("/proc/sys/net/homa/priority_map", "0\t0\t1\t1\t2\t2\t3\t3\n");
	check_refused("unsched_cutoffs", "0 0 0 0 1000000 15000 2800 -5");
	check_text("/proc/sys/net/homa/unsched_cutoffs", "0\t0\t0\t0\t0\t0\t0\t0\n");
}

TEST(a_udp_port_in_use_is_refused)
{
	union address taken = { .in4 = { AF_INET, htons(5000) } };
	int fd;

	host_bare(1);
	fd = OK(socket(AF_INET, SOCK_DGRAM, 0));
	OK(bind(fd, &taken.any, sizeof(taken)));
	set_sysctl("udp_port", UDP_PORT);
	CHECK_ERRNO(try_sysctl("udp_port", "5000"), EADDRINUSE);
	CHECK_EQ(get_sysctl("udp_port"), UDP_PORT);
	close(fd);
	set_sysctl("udp_port", 5000);
}

TEST(metrics_have_one_aligned_counter_per_line)
{
	static const char *const first[] = { "time_cycles", "cpu_khz", "core" };
	char *text = read_file("/proc/thread-self/net/homa_metrics"), *line;
	int number = 0, cores = 0;

	CHECK(!strstr(text, "\n\n"));
	while ((line = strsep(&text, "\n")) && *line) {
		char name[64], start[96];
		u64 value;

		if (sscanf(line, "%63s %llu", name, &value) != 2)
			FAIL("not a counter: %s", line);
		snprintf(start, sizeof(start), "%-30s %20llu ", name, value);
		if (strncmp(line, start, strlen(start)))
			FAIL("misaligned: %s", line);
		if (number < 3)
			CHECK(!strcmp(name, first[number]));
		if (!strcmp(name, "core"))
			CHECK_EQ(value, cores++);
		number++;
	}
	CHECK_EQ(cores, get_nprocs_conf());
}

TEST(metrics_count_their_own_namespace)
{
	struct pair pair = open_pair(AF_INET);
	struct message held;

	request(&pair.client, pair.to, 100, 1);
	held = take(&pair.server, 100, 1);
	reply(&pair.server, &held, 200, 2);
	take(&pair.client, 200, 2);
	CHECK_EQ(metric("requests_received"), 1);
	CHECK_EQ(metric("responses_received"), 1);
	CHECK_EQ(metric("sent_msg_bytes"), 300);
	CHECK_EQ(metric("rpcs_created"), 2);
	WAIT_FOR(metric("rpcs_freed") == 2);
	host_bare(2);
	CHECK_EQ(metric("rpcs_created"), 0);
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: churn SEED CHANGES
 * Changes the policy at random while RPCs run, and reads it back each time. The last policy stays.
 */
#include <err.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "assertions.h"
#include "churn.h"
#include "place.h"
#include "policy.h"

/* A tenant's name is its index. Each has a place of its own, so none is ever refused. */
#define TENANTS		(SPOTS + COUNT(namespaces) + CALLERS)

struct tenant {
	bool exists;
	__u32 weight, period_us, window_count;
	__u64 rate, paths;
	__u8 low, high;
	struct homa_time_window windows[HOMA_MAX_WINDOWS];
};

struct board *board;
__u64 dice;

static struct tenant tenants[TENANTS];
static __u64 fixed_cookies[COUNT(namespaces)];
static unsigned int listed, busy_listings;

static const char *name_of(unsigned int index)
{
	static char name[16];

	snprintf(name, sizeof(name), "%u", index);
	return name;
}

static void put_place(struct nlmsghdr *message, unsigned int index)
{
	unsigned int netns = index - SPOTS;

	if (index < SPOTS)
		mnl_attr_put_strz(message, HOMA_TENANT_A_CGROUP, cgroups[index]);
	else if (netns < COUNT(namespaces))
		mnl_attr_put_u64(message, HOMA_TENANT_A_NETNS_COOKIE, fixed_cookies[netns]);
	else
		mnl_attr_put_u64(message, HOMA_TENANT_A_NETNS_COOKIE,
				 board->cookies[netns - COUNT(namespaces)]);
}

/* Each window is in its own part of the period. */
static void put_windows(struct nlmsghdr *message, struct tenant *tenant)
{
	static const __u32 periods[] = { 0, 0, 0, 2000, 20000, 300000 };

	tenant->period_us = PICK(periods);
	tenant->window_count = tenant->period_us ? 1 + roll(HOMA_MAX_WINDOWS) : 0;
	for (__u32 i = 0; i < tenant->window_count; i++) {
		__u32 part = tenant->period_us / tenant->window_count;

		tenant->windows[i].start_us = i * part + roll(part / 3);
		tenant->windows[i].end_us = (i + 1) * part - roll(part / 3);
	}
	mnl_attr_put_u32(message, HOMA_TENANT_A_PERIOD_US, tenant->period_us);
	mnl_attr_put(message, HOMA_TENANT_A_WINDOWS,
		     tenant->window_count * sizeof(*tenant->windows), tenant->windows);
}

static void put_terms(struct nlmsghdr *message, struct tenant *tenant)
{
	static const __u64 rates[] = { 0, 0, 0, HOMA_MIN_RATE, 100000, 500000, 2000000, ~0ULL };
	static const __u64 paths[] = { 0, 0, 1, 1ULL << 63, 0xff00, 0x5555555555555555, ~0ULL };
	static const __u32 weights[] = { 1, 2, 3, 100, HOMA_MAX_WEIGHT };

	if (roll(2)) {
		tenant->weight = PICK(weights);
		mnl_attr_put_u32(message, HOMA_TENANT_A_WEIGHT, tenant->weight);
	}
	if (roll(2)) {
		tenant->rate = PICK(rates);
		mnl_attr_put_u64(message, HOMA_TENANT_A_RATE, tenant->rate);
	}
	if (roll(2)) {
		tenant->low = roll(8);
		tenant->high = tenant->low + roll(8 - tenant->low);
		mnl_attr_put_u8(message, HOMA_TENANT_A_LOW_PRIORITY, tenant->low);
		mnl_attr_put_u8(message, HOMA_TENANT_A_HIGH_PRIORITY, tenant->high);
	}
	if (roll(2)) {
		tenant->paths = PICK(paths);
		mnl_attr_put_u64(message, HOMA_TENANT_A_PATHS, tenant->paths);
	}
	if (roll(2))
		put_windows(message, tenant);
}

static void put_tenant(struct nlmsghdr *message, unsigned int index)
{
	struct nlattr *nest = begin_tenant(message, name_of(index));
	struct tenant *tenant = &tenants[index];

	if (roll(2) || !tenant->exists)
		put_place(message, index);
	if (!tenant->exists)
		*tenant = (struct tenant){ .exists = true, .weight = 1, .high = 7 };
	put_terms(message, tenant);
	mnl_attr_nest_end(message, nest);
}

static struct nlmsghdr *begin_replacement(void)
{
	struct nlmsghdr *message = begin_command(HOMA_CMD_SET_TENANTS);

	mnl_attr_put(message, HOMA_A_REPLACE, 0, "");
	memset(tenants, 0, sizeof(tenants));
	return message;
}

static void change_policy(void)
{
	unsigned int kind = roll(10), index = roll(TENANTS);
	struct nlmsghdr *message;

	if (kind < 3 && tenants[index].exists) {
		message = begin_command(HOMA_CMD_DEL_TENANT);
		mnl_attr_put_strz(message, HOMA_A_NAME, name_of(index));
		tenants[index].exists = false;
	} else if (kind < 8) {
		message = begin_command(HOMA_CMD_SET_TENANTS);
		put_tenant(message, index);
	} else {
		/* A namespace hides the cgroups in it, so there are fewer of those. */
		bool empty = !roll(5);

		message = begin_replacement();
		for (index = 0; index < TENANTS && !empty; index++)
			if (!roll(index < SPOTS ? 2 : 4))
				put_tenant(message, index);
	}
	CHECK_EQ(send_command(message), 0);
}

static __u64 number_in(const struct nlattr *attr)
{
	switch (attr ? mnl_attr_get_payload_len(attr) : 0) {
	case 0:
		return 0;
	case 1:
		return mnl_attr_get_u8(attr);
	case 4:
		return mnl_attr_get_u32(attr);
	default:
		return mnl_attr_get_u64(attr);
	}
}

static void compare_tenant(const struct nlattr **attrs)
{
	unsigned int index = atoi(mnl_attr_get_str(attrs[HOMA_TENANT_A_NAME]));
	const struct nlattr *windows = attrs[HOMA_TENANT_A_WINDOWS];
	size_t length = windows ? mnl_attr_get_payload_len(windows) : 0;
	const struct tenant *tenant = &tenants[index];

	CHECK(index < TENANTS && tenant->exists);
	CHECK_EQ(number_in(attrs[HOMA_TENANT_A_WEIGHT]), tenant->weight);
	CHECK_EQ(number_in(attrs[HOMA_TENANT_A_RATE]), tenant->rate);
	CHECK_EQ(number_in(attrs[HOMA_TENANT_A_LOW_PRIORITY]), tenant->low);
	CHECK_EQ(number_in(attrs[HOMA_TENANT_A_HIGH_PRIORITY]), tenant->high);
	CHECK_EQ(number_in(attrs[HOMA_TENANT_A_PATHS]), tenant->paths);
	CHECK_EQ(number_in(attrs[HOMA_TENANT_A_PERIOD_US]), tenant->period_us);
	CHECK_EQ(length, tenant->window_count * sizeof(*tenant->windows));
	CHECK(!length || !memcmp(mnl_attr_get_payload(windows), tenant->windows, length));
	listed++;
	busy_listings += number_in(attrs[HOMA_TENANT_A_SENT_BYTES]) > 0;
}

static void compare_policy(void)
{
	unsigned int expected = 0;

	for (size_t i = 0; i < TENANTS; i++)
		expected += tenants[i].exists;
	listed = 0;
	CHECK_EQ(visit_tenants(compare_tenant), 0);
	CHECK_EQ(listed, expected);
}

/* Sockets outlive the cgroup, and the next caller to want it makes it again. */
static bool remove_cgroup(void)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), CGROUPS "%s", PICK(cgroups));
	return !rmdir(path);
}

/* Lets the policy meet some RPCs, unless it has brought them all to a crawl. */
static void await_progress(void)
{
	unsigned int goal = board->rpcs + 3;

	for (int i = 0; i < 15 && board->rpcs < goal; i++)
		usleep(20000);
	CHECK(assertions_held());
}

/* So that the last RPCs need not finish at the lowest rate. */
static void lift_caps(void)
{
	struct nlmsghdr *message = begin_command(HOMA_CMD_SET_TENANTS);

	for (unsigned int index = 0; index < TENANTS; index++) {
		struct nlattr *nest = begin_tenant(message, name_of(index));

		put_place(message, index);
		mnl_attr_put_u64(message, HOMA_TENANT_A_RATE, 0);
		mnl_attr_nest_end(message, nest);
	}
	CHECK_EQ(send_command(message), 0);
}

static pid_t start(void (*run)(unsigned int), unsigned int number)
{
	__u64 seed = roll(UINT_MAX);
	pid_t child = OK(fork());

	if (child)
		return child;
	OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
	dice = seed;
	run(number);
	exit(0);
}

static void collect(pid_t child, int expected)
{
	int status;

	OK(waitpid(child, &status, 0));
	CHECK_EQ(status, expected);
}

int main(int argc, char **argv)
{
	pid_t servers[COUNT(namespaces)], callers[CALLERS];
	unsigned int changes, removals = 0;
	int shared = MAP_SHARED | MAP_ANONYMOUS;

	if (argc != 3)
		errx(2, "usage: churn SEED CHANGES");
	dice = atoll(argv[1]);
	changes = atoi(argv[2]);
	assertions_begin();
	/* cppcheck-suppress invalidFunctionArg */
	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, shared, -1, 0);
	CHECK(board != MAP_FAILED);
	for (size_t i = 0; i < COUNT(servers); i++) {
		enter_netns(namespaces[i]);
		fixed_cookies[i] = netns_cookie();
		servers[i] = start(serve, i);
	}
	enter_netns("host");
	CHECK_EQ(send_command(begin_replacement()), 0);
	while (board->servers < COUNT(servers))
		await_progress();
	for (size_t i = 0; i < COUNT(callers); i++)
		callers[i] = start(call, i);

	for (unsigned int done = 0; done < changes; done++) {
		change_policy();
		removals += remove_cgroup();
		await_progress();
		compare_policy();
	}

	board->stop = true;
	lift_caps();
	for (size_t i = 0; i < COUNT(callers); i++)
		collect(callers[i], 0);
	for (size_t i = 0; i < COUNT(servers); i++) {
		OK(kill(servers[i], SIGKILL));
		collect(servers[i], SIGKILL);
	}
	printf("%u changes under %u RPCs; %u containers and %u cgroups came and went\n",
	       changes, board->rpcs, board->containers, removals);
	CHECK(board->rpcs >= changes && board->containers && removals && busy_listings);
	return 0;
}

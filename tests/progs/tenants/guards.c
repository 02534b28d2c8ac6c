// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* usage: guards [CASE]. What the module must refuse over netlink. Each case replaces the policy. */
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "assertions.h"
#include "place.h"
#include "policy.h"
#include "runner.h"

#define NOBODY		65534
#define KEPT_WEIGHT	7

struct value {
	int type;
	size_t length;
	const void *bytes;
};

#define RAW(name, ctype, ...) \
	{ HOMA_TENANT_A_##name, sizeof((ctype[]) { __VA_ARGS__ }), (ctype[]) { __VA_ARGS__ } }
#define WINDOWS(...)		RAW(WINDOWS, __u32, __VA_ARGS__)

static int tenant_count, kept_weight;

static void note_tenant(const struct nlattr **attrs)
{
	tenant_count++;
	if (!strcmp(mnl_attr_get_str(attrs[HOMA_TENANT_A_NAME]), "kept"))
		kept_weight = mnl_attr_get_u32(attrs[HOMA_TENANT_A_WEIGHT]);
}

static bool policy_is(int count, int weight)
{
	tenant_count = 0;
	kept_weight = 0;
	CHECK_EQ(visit_tenants(note_tenant), 0);
	return tenant_count == count && kept_weight == weight;
}

/* Begins a message that is sound so far. */
static struct nlmsghdr *begin_change(int weight)
{
	struct nlmsghdr *message = begin_command(HOMA_CMD_SET_TENANTS);
	struct nlattr *nest = begin_tenant(message, "kept");

	mnl_attr_put_strz(message, HOMA_TENANT_A_CGROUP, "/kept");
	mnl_attr_put_u32(message, HOMA_TENANT_A_WEIGHT, weight);
	mnl_attr_nest_end(message, nest);
	return message;
}

static void set_up(void)
{
	struct nlmsghdr *message = begin_change(KEPT_WEIGHT);

	mnl_attr_put(message, HOMA_A_REPLACE, 0, "");
	CHECK_EQ(send_command(message), 0);
}

static int remove_tenant(const char *name)
{
	struct nlmsghdr *message = begin_command(HOMA_CMD_DEL_TENANT);

	if (name)
		mnl_attr_put_strz(message, HOMA_A_NAME, name);
	return send_command(message);
}

static void check_shut_out(void)
{
	CHECK_EQ(send_command(begin_change(1)), EPERM);
	CHECK_EQ(remove_tenant("kept"), EPERM);
	CHECK_EQ(visit_tenants(note_tenant), EPERM);
}

static void a_user_is_shut_out(void)
{
	OK(setuid(NOBODY));
	check_shut_out();
}

static void root_in_a_network_namespace_is_shut_out(void)
{
	OK(unshare(CLONE_NEWNET));
	check_shut_out();
}

static void root_in_a_user_namespace_is_shut_out(void)
{
	OK(unshare(CLONE_NEWUSER));
	check_shut_out();
	OK(unshare(CLONE_NEWNET));
	check_shut_out();
}

/* Changes the kept tenant, and in the same message adds one with @values. */
static int add_tenant(const char *name, const char *cgroup, const struct value *values, int count)
{
	struct nlmsghdr *message = begin_change(1);
	struct nlattr *nest = begin_tenant(message, name);

	if (cgroup)
		mnl_attr_put_strz(message, HOMA_TENANT_A_CGROUP, cgroup);
	for (int i = 0; i < count && values[i].type; i++)
		mnl_attr_put(message, values[i].type, values[i].length, values[i].bytes);
	mnl_attr_nest_end(message, nest);
	return send_command(message);
}

static void check_refused(const char *what, int error)
{
	if (!error || !policy_is(1, KEPT_WEIGHT))
		FAIL_LATER("%s: %s", what, error ? "changed the policy" : "accepted");
	set_up();
}

static void check_accepted(int error)
{
	CHECK_EQ(error, 0);
	CHECK(policy_is(2, 1));
	set_up();
}

static void bad_terms_change_nothing(void)
{
	const struct value period = RAW(PERIOD_US, __u32, 1000), window = WINDOWS(0, 50);
	const struct value extremes[] = {
		RAW(WEIGHT, __u32, HOMA_MAX_WEIGHT), RAW(RATE, __u64, HOMA_MIN_RATE),
		RAW(LOW_PRIORITY, __u8, 7), RAW(PATHS, __u64, 1ULL << 63),
		period, WINDOWS(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 999, 1000),
	};
	const struct {
		const char *what;
		struct value values[2];
	} flaws[] = {
		{ "no weight", { RAW(WEIGHT, __u32, 0) } },
		{ "a huge weight", { RAW(WEIGHT, __u32, HOMA_MAX_WEIGHT + 1) } },
		{ "a weight of one byte", { RAW(WEIGHT, __u8, 1) } },
		{ "a tiny rate", { RAW(RATE, __u64, HOMA_MIN_RATE - 1) } },
		{ "a rate of four bytes", { RAW(RATE, __u32, 100000) } },
		{ "priority 8", { RAW(HIGH_PRIORITY, __u8, 8) } },
		{ "crossed priorities",
		  { RAW(LOW_PRIORITY, __u8, 5), RAW(HIGH_PRIORITY, __u8, 4) } },
		{ "a period alone", { period } },
		{ "a window alone", { window } },
		{ "a tiny period", { RAW(PERIOD_US, __u32, HOMA_MIN_PERIOD_US - 1), window } },
		{ "a huge period", { RAW(PERIOD_US, __u32, HOMA_MAX_PERIOD_US + 1), window } },
		{ "an empty window", { period, WINDOWS(5, 5) } },
		{ "a backward window", { period, WINDOWS(9, 5) } },
		{ "a window past the period", { period, WINDOWS(0, 1001) } },
		{ "overlapping windows", { period, WINDOWS(0, 500, 499, 600) } },
		{ "windows out of order", { period, WINDOWS(500, 600, 0, 100) } },
		{ "half a window", { period, WINDOWS(0, 100, 200) } },
		{ "nine windows", { period, WINDOWS(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13,
						    14, 15, 16, 17) } },
		{ "two places", { RAW(NETNS_COOKIE, __u64, 12345) } },
		{ "a counter", { RAW(SENT_BYTES, __u64, 0) } },
		{ "an unknown attribute", { { HOMA_TENANT_A_MAX + 1, 4, "what" } } },
	};

	check_accepted(add_tenant("new", "/new", extremes, COUNT(extremes)));
	for (size_t i = 0; i < COUNT(flaws); i++)
		check_refused(flaws[i].what, add_tenant("new", "/new", flaws[i].values, 2));
}

static const char *repeat(const char *part, int times)
{
	static char text[2048];
	char *end = text;

	while (times--)
		end = stpcpy(end, part);
	return text;
}

static void bad_names_change_nothing(void)
{
	static const char * const names[] = { "", "a b", "a\"b", "a\nb", "a/b", "kept" };
	const struct value unended = { HOMA_TENANT_A_NAME, 3, "new" };

	check_accepted(add_tenant(repeat("n", HOMA_MAX_TENANT_NAME), "/new", NULL, 0));
	check_refused("a long name",
		      add_tenant(repeat("n", HOMA_MAX_TENANT_NAME + 1), "/new", NULL, 0));
	for (size_t i = 0; i < COUNT(names); i++)
		check_refused(names[i], add_tenant(names[i], "/new", NULL, 0));
	check_refused("no name", add_tenant(NULL, "/new", NULL, 0));
	check_refused("a name without an end", add_tenant(NULL, "/new", &unended, 1));
	check_refused("removing a stranger", remove_tenant("new"));
	check_refused("removing no name", remove_tenant(NULL));
}

static void bad_places_change_nothing(void)
{
	static const char * const paths[] = { "", "new", "/a//b", "/a/../b", "/kept" };
	char longest[HOMA_MAX_TENANT_PLACE + 2] = {};

	check_accepted(add_tenant("new", repeat("/a", HOMA_MAX_CGROUP_DEPTH), NULL, 0));
	check_refused("a deep path",
		      add_tenant("new", repeat("/a", HOMA_MAX_CGROUP_DEPTH + 1), NULL, 0));
	for (size_t i = 0; i <= HOMA_MAX_TENANT_PLACE; i++)
		longest[i] = i % 100 ? 'a' : '/';
	check_refused("a long path", add_tenant("new", longest, NULL, 0));
	for (size_t i = 0; i < COUNT(paths); i++)
		check_refused(paths[i], add_tenant("new", paths[i], NULL, 0));
	check_refused("no place", add_tenant("new", NULL, NULL, 0));
}

static void tenants_have_a_limit(void)
{
	struct nlmsghdr *message = begin_change(KEPT_WEIGHT);
	char path[16];

	for (int i = 1; i < HOMA_MAX_TENANTS; i++) {
		struct nlattr *nest;

		snprintf(path, sizeof(path), "/%d", i);
		nest = begin_tenant(message, path + 1);
		mnl_attr_put_strz(message, HOMA_TENANT_A_CGROUP, path);
		mnl_attr_nest_end(message, nest);
	}
	CHECK_EQ(send_command(message), 0);
	CHECK(add_tenant("new", "/new", NULL, 0));
	CHECK(policy_is(HOMA_MAX_TENANTS, KEPT_WEIGHT));
}

#define CASE(function)	{ #function, function }

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(a_user_is_shut_out),
		CASE(root_in_a_network_namespace_is_shut_out),
		CASE(root_in_a_user_namespace_is_shut_out),
		CASE(bad_terms_change_nothing),
		CASE(bad_names_change_nothing),
		CASE(bad_places_change_nothing),
		CASE(tenants_have_a_limit),
		{},
	};

	return run_case((const struct test_case *[]){ cases, NULL }, set_up, argv[1]);
}

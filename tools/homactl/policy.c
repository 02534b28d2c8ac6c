// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <linux/homa_netlink.h>

#include "cli.h"
#include "ledger.h"
#include "netlink.h"
#include "places.h"
#include "policy.h"
#include "rows.h"
#include "terms.h"
#include "units.h"

/* A tenant has one place, and its other attributes take about 250 bytes. */
#define TENANT_ROOM	(HOMA_MAX_TENANT_PLACE + 512)

enum { CGROUP, NETNS, WEIGHT, RATE, PRIORITIES, PERIOD, WINDOWS, PATHS, NUM_SETTINGS };

struct section {
	struct nlattr *nest;
	const char *name;	/* in the message */
	long line;
};

struct policy {
	const char *file;
	long line;
	struct nlmsghdr *message;
	json_object *notices;		/* held back until the change is made */
	long given[NUM_SETTINGS];	/* the lines of the latest tenant's settings, or 0 */
	bool no_windows;		/* it was given "none" for them */
	int count;
	struct section sections[HOMA_MAX_TENANTS];
};

static char *describe(const struct policy *policy, const char *format, va_list args)
{
	char *text, *located;

	if (vasprintf(&text, format, args) < 0)
		errx(EXIT_FAILURE, "out of memory");
	if (!policy->file)
		return make_printable(text);
	if (asprintf(&located, "%s:%ld: %s", policy->file, policy->line, make_printable(text)) < 0)
		errx(EXIT_FAILURE, "out of memory");
	free(text);
	return located;
}

void policy_fail(const struct policy *policy, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = describe(policy, format, args);
	va_end(args);
	errx(policy->file ? EXIT_FAILURE : EXIT_USAGE, "%s", text);
}

static __attribute__((format(printf, 2, 3)))
void notice(struct policy *policy, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = describe(policy, format, args);
	va_end(args);
	json_object_array_add(policy->notices, json_object_new_string(text));
	free(text);
}

void policy_refused(int error)
{
	if (error == EPERM)
		errx(EXIT_FAILURE, "tenants are not permitted to you: they need root "
		     "(CAP_NET_ADMIN) on the host, outside any container or other network namespace");
	if (error == EOPNOTSUPP)
		errx(EXIT_FAILURE, "the loaded homa module is too old to have tenants: "
		     "'sudo rmmod homa', then load a newer one");
	errx(EXIT_FAILURE, "the kernel refused: %s", strerror(error));
}

static void check_length(struct policy *policy, const char *what, const char *place)
{
	if (strlen(place) > HOMA_MAX_TENANT_PLACE)
		policy_fail(policy, "%s is longer than %d bytes", what, HOMA_MAX_TENANT_PLACE);
}

static bool put_cgroup(struct policy *policy, const char *text)
{
	char *path = cgroup_path(text);

	if (!path)
		return false;
	check_length(policy, "cgroup", path);
	if (!cgroup_exists(path))
		notice(policy, "cgroup %s does not exist yet; the policy will hold once it does",
		       path);
	mnl_attr_put_strz(policy->message, HOMA_TENANT_A_CGROUP, path);
	free(path);
	return true;
}

static bool put_netns(struct policy *policy, const char *text)
{
	uint64_t cookie = 0;
	int error;

	if (!*text)
		return false;
	check_length(policy, "netns", text);
	error = netns_cookie(text, &cookie);
	/* One container that is absent at boot must not cost the others their policy. */
	if (error == ENOENT && policy->file)
		notice(policy, "network namespace '%s' does not exist; apply again once it does",
		       text);
	else if (error == ENOENT)
		policy_fail(policy, "network namespace '%s' does not exist", text);
	else if (error == EINVAL)
		policy_fail(policy, "'%s' is not a network namespace", text);
	else if (error == EPERM)
		policy_fail(policy, "only root is permitted to enter network namespace '%s'", text);
	else if (error)
		policy_fail(policy, "cannot enter network namespace '%s': %s", text,
			    strerror(error));
	mnl_attr_put_u64(policy->message, HOMA_TENANT_A_NETNS_COOKIE, cookie);
	mnl_attr_put_strz(policy->message, HOMA_TENANT_A_NETNS_NAME, text);
	return true;
}

static bool put_weight(struct policy *policy, const char *text)
{
	struct terms terms;

	if (!scan_weight(text, &terms))
		return false;
	mnl_attr_put_u32(policy->message, HOMA_TENANT_A_WEIGHT, terms.weight);
	return true;
}

static bool put_rate(struct policy *policy, const char *text)
{
	uint64_t bits = 0;

	if (strcasecmp(text, "none") && (!scan_rate(text, &bits) || bits / 8 < HOMA_MIN_RATE))
		return false;
	mnl_attr_put_u64(policy->message, HOMA_TENANT_A_RATE, bits / 8);
	return true;
}

static bool put_priorities(struct policy *policy, const char *text)
{
	uint64_t range[2] = { 0, 7 };

	if (strcasecmp(text, "all") && (!scan_range(text, scan_count, range) || range[1] > 7))
		return false;
	mnl_attr_put_u8(policy->message, HOMA_TENANT_A_LOW_PRIORITY, range[0]);
	mnl_attr_put_u8(policy->message, HOMA_TENANT_A_HIGH_PRIORITY, range[1]);
	return true;
}

static bool put_period(struct policy *policy, const char *text)
{
	struct terms terms;

	if (!scan_period(text, &terms))
		return false;
	mnl_attr_put_u32(policy->message, HOMA_TENANT_A_PERIOD_US, terms.period_us);
	return true;
}

/* How the windows fit each other and the period, which may be an earlier one, is the kernel's. */
static bool put_windows(struct policy *policy, const char *text)
{
	struct terms terms = {};

	if (!scan_windows(text, &terms))
		return false;
	policy->no_windows = !terms.num_windows;
	mnl_attr_put(policy->message, HOMA_TENANT_A_WINDOWS,
		     terms.num_windows * sizeof(*terms.windows), terms.windows);
	return true;
}

static bool put_paths(struct policy *policy, const char *text)
{
	struct terms terms;

	if (!scan_paths(text, &terms))
		return false;
	mnl_attr_put_u64(policy->message, HOMA_TENANT_A_PATHS, terms.paths);
	return true;
}

static const struct setting {
	const char *key;
	bool (*put)(struct policy *policy, const char *text);
	const char *form;
} settings[NUM_SETTINGS] = {
	[CGROUP] = { "cgroup", put_cgroup, "a path such as /jobs/a, with no '.' or '..' in it" },
	[NETNS] = { "netns", put_netns, "the name or the path of a network namespace" },
	[WEIGHT] = { "weight", put_weight, WEIGHT_FORM },
	[RATE] = { "rate", put_rate, "'none', or 8kbit or more with a unit, such as 5gbit" },
	[PRIORITIES] = { "priorities", put_priorities, "'all', or a range in 0-7, such as 4-7" },
	[PERIOD] = { "period", put_period, PERIOD_FORM },
	[WINDOWS] = { "windows", put_windows, WINDOWS_FORM },
	[PATHS] = { "paths", put_paths, PATHS_FORM },
};

void policy_set(struct policy *policy, const char *key, const char *value)
{
	int i = 0;

	if (!policy->count)
		policy_fail(policy, "'%s' comes before any [NAME] of a tenant", key);
	while (strcasecmp(key, settings[i].key))
		if (++i == NUM_SETTINGS)
			policy_fail(policy, "unknown key '%s'; there are cgroup, netns, weight, "
				    "rate, priorities, period, windows and paths", key);
	if (policy->given[i] && policy->file)
		policy_fail(policy, "%s was already given on line %ld", settings[i].key,
			    policy->given[i]);
	if (policy->given[i])
		policy_fail(policy, "--%s was already given", key);
	policy->given[i] = policy->line;
	if (policy->given[CGROUP] && policy->given[NETNS])
		policy_fail(policy, "a tenant has a cgroup or a netns, not both");
	if (!settings[i].put(policy, value))
		policy_fail(policy, "%s%s must be %s, not '%s'", policy->file ? "" : "--",
			    settings[i].key, settings[i].form, value);
}

static void end_tenant(struct policy *policy)
{
	if (!policy->count)
		return;
	/* The period goes with the last window. */
	if (policy->no_windows && !policy->given[PERIOD])
		mnl_attr_put_u32(policy->message, HOMA_TENANT_A_PERIOD_US, 0);
	mnl_attr_nest_end(policy->message, policy->sections[policy->count - 1].nest);
	memset(policy->given, 0, sizeof(policy->given));
	policy->no_windows = false;
}

void policy_add_tenant(struct policy *policy, const char *name)
{
	struct section *section;
	struct nlattr *first;

	if (!is_tenant_name(name))
		policy_fail(policy, "a tenant's name must be " NAME_FORM ", not '%s'", name);
	for (section = policy->sections; section < policy->sections + policy->count; section++)
		if (!strcmp(section->name, name))
			policy_fail(policy, "[%s] was already given on line %ld", name,
				    section->line);
	if (policy->count == HOMA_MAX_TENANTS)
		policy_fail(policy, "there may be at most %d tenants", HOMA_MAX_TENANTS);
	end_tenant(policy);
	policy->count++;
	section->line = policy->line;
	section->nest = mnl_attr_nest_start(policy->message, HOMA_A_TENANT);
	first = mnl_nlmsg_get_payload_tail(policy->message);
	mnl_attr_put_strz(policy->message, HOMA_TENANT_A_NAME, name);
	section->name = mnl_attr_get_str(first);
}

void policy_at_line(struct policy *policy, long line)
{
	policy->line = line;
}

struct policy *policy_new(const char *file)
{
	void *buffer = calloc(1 + (file ? HOMA_MAX_TENANTS : 1), TENANT_ROOM);
	struct policy *policy = calloc(1, sizeof(*policy));

	if (!buffer || !policy)
		errx(EXIT_FAILURE, "out of memory");
	policy->file = file;
	policy->line = 1;
	policy->notices = json_object_new_array();
	policy->message = netlink_start_change(buffer, HOMA_CMD_SET_TENANTS);
	if (file)
		mnl_attr_put(policy->message, HOMA_A_REPLACE, 0, "");
	return policy;
}

static void explain(const struct policy *policy, int error, const struct refusal *refusal)
{
	const char *reason = *refusal->reason ? refusal->reason : strerror(error);
	const void *fault = (char *)policy->message + refusal->offset;
	const struct section *section = NULL;

	if (error == EPERM || error == EOPNOTSUPP)
		policy_refused(error);
	for (int i = 0; i < policy->count && (void *)policy->sections[i].nest <= fault; i++)
		section = &policy->sections[i];
	if (!policy->file)
		errx(EXIT_FAILURE, "tenant %s: %s", policy->sections[0].name, reason);
	if (!section)
		errx(EXIT_FAILURE, "%s: %s", policy->file, reason);
	errx(EXIT_FAILURE, "%s:%ld: tenant %s: %s", policy->file, section->line, section->name,
	     reason);
}

void policy_commit(struct policy *policy)
{
	struct refusal refusal;
	struct ledger *ledger;
	json_object *text;
	int error;

	end_tenant(policy);
	ledger = ledger_suspend();
	error = netlink_change(policy->message, &refusal);
	ledger_resume(ledger);
	if (error)
		explain(policy, error, &refusal);
	for_each_row(text, policy->notices)
		warnx("%s", json_object_get_string(text));
	json_object_put(policy->notices);
	free(policy->message);
	free(policy);
}

void policy_remove_tenant(const char *name)
{
	uint32_t buffer[TENANT_ROOM / 4];
	struct nlmsghdr *request = netlink_start_change(buffer, HOMA_CMD_DEL_TENANT);
	struct refusal refusal;
	int error = ENOENT;

	if (strlen(name) <= HOMA_MAX_TENANT_NAME && *name) {
		mnl_attr_put_strz(request, HOMA_A_NAME, name);
		error = netlink_change(request, &refusal);
	}
	if (error == ENOENT)
		errx(EXIT_FAILURE, "there is no tenant '%s'", name);
	if (error)
		policy_refused(error);
}

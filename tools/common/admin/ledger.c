// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An entry has a tenant's "name", its "own" terms, the latest "wish", the "agents" that hold
 * that and until when, and what we have "set". It also has what was set "before", until the
 * kernel is known to have taken the change, since we may be killed in between.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli.h"
#include "ledger.h"
#include "netlink.h"
#include "rows.h"
#include "state_file.h"
#include "tenant_rows.h"

/* Containers mount /run/homa, where their root could read these or hold the lock. */
#define LEDGER_PATH	"/run/homa-terms/ledger"
#define LOCK_PATH	"/run/homa-terms/lock"

struct ledger {
	int lock;
	json_object *entries;
	json_object *in_force;	/* the kernel's rows, by name */
};

static void put_terms(json_object *entry, const char *key, const struct terms *terms)
{
	json_object_object_add(entry, key, set_terms(json_object_new_object(), terms));
}

static json_object *find(json_object *rows, const char *name)
{
	json_object *row;

	for_each_row(row, rows)
		if (text_is(row, "name", name))
			break;
	return row;
}

/* Whatever is in force and is not of our making is the operator's. */
static void note_changes(json_object *entry, const struct terms *now)
{
	struct terms before = get_terms(get(entry, "before") ?: get(entry, "set"));
	struct terms own = get_terms(get(entry, "own")), set = get_terms(get(entry, "set"));

	if (now->weight != set.weight && now->weight != before.weight)
		own.weight = now->weight;
	if (now->paths != set.paths && now->paths != before.paths)
		own.paths = now->paths;
	if (!same_windows(now, &set) && !same_windows(now, &before))
		copy_windows(&own, now);
	put_terms(entry, "own", &own);
	put_terms(entry, "set", now);
	json_object_object_del(entry, "before");
}

static bool read_kernel(struct ledger *ledger)
{
	json_object *rows = tenant_rows();

	if (!rows)
		return false;
	json_object_put(ledger->in_force);
	ledger->in_force = index_rows(rows, "name");
	json_object_put(rows);
	for (size_t i = count_rows(ledger->entries); i--;) {
		json_object *entry = row_at(ledger->entries, i);
		json_object *row = get(ledger->in_force, get_text(entry, "name") ?: "");
		struct terms now = get_terms(row);

		if (row)
			note_changes(entry, &now);
		else
			json_object_array_del_idx(ledger->entries, i, 1);
	}
	return true;
}

static void release(struct ledger *ledger)
{
	json_object_put(ledger->entries);
	json_object_put(ledger->in_force);
	if (ledger->lock >= 0)
		close(ledger->lock);
	free(ledger);
}

static struct ledger *take(void)
{
	struct ledger *ledger = allocate(1, sizeof(*ledger));

	ledger->lock = open(LOCK_PATH, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (ledger->lock >= 0 && !TEMP_FAILURE_RETRY(flock(ledger->lock, LOCK_EX))) {
		/* Without its entries, the terms in force are all that we know. */
		ledger->entries = load_rows(LEDGER_PATH) ?: json_object_new_array();
		if (read_kernel(ledger))
			return ledger;
	}
	release(ledger);
	return NULL;
}

struct ledger *ledger_open(void)
{
	struct ledger *ledger;

	make_folders(LOCK_PATH);
	ledger = take();
	if (!ledger)
		warnx("cannot read the tenants' terms, which takes root in the host's own "
		      "network namespace, and " LOCK_PATH ": %m");
	return ledger;
}

bool ledger_own_terms(struct ledger *ledger, const char *tenant, struct terms *own)
{
	json_object *row = get(find(ledger->entries, tenant), "own") ?:
			   get(ledger->in_force, tenant);

	*own = get_terms(row);
	return row;
}

/* Forgets @agent, which may be NULL, and those whose lease has run out. */
static void drop_agents(json_object *entry, const char *agent)
{
	json_object *agents = get(entry, "agents");

	for (size_t i = count_rows(agents); i--;)
		if (text_is(row_at(agents, i), "name", agent) ||
		    get_number(row_at(agents, i), "until_ms") < now_ms())
			json_object_array_del_idx(agents, i, 1);
}

static json_object *add_entry(struct ledger *ledger, const char *name)
{
	struct terms own = get_terms(get(ledger->in_force, name));
	json_object *entry = add_row(ledger->entries);

	set_text(entry, "name", name);
	put_terms(entry, "own", &own);
	put_terms(entry, "set", &own);
	add_list(entry, "agents");
	return entry;
}

void ledger_wish(struct ledger *ledger, const char *agent, json_object *wishes, int lease_ms)
{
	json_object *entry, *row, *hold;

	for_each_row(entry, ledger->entries)
		drop_agents(entry, agent);
	for_each_row(row, wishes) {
		const char *name = get_text(row, "name") ?: "";
		struct terms wish = get_terms(row);

		if (!get(ledger->in_force, name))
			continue;
		entry = find(ledger->entries, name) ?: add_entry(ledger, name);
		put_terms(entry, "wish", &wish);
		hold = add_row(get(entry, "agents"));
		set_text(hold, "name", agent);
		set_number(hold, "until_ms", now_ms() + lease_ms);
	}
}

static bool tell_kernel(const char *name, const struct terms *terms)
{
	uint32_t buffer[128];
	struct nlmsghdr *request = netlink_start_change(buffer, HOMA_CMD_SET_TENANTS);
	struct nlattr *nest = mnl_attr_nest_start(request, HOMA_A_TENANT);
	struct refusal refusal;
	int error;

	mnl_attr_put_strz(request, HOMA_TENANT_A_NAME, name);
	mnl_attr_put_u32(request, HOMA_TENANT_A_WEIGHT, terms->weight);
	mnl_attr_put_u64(request, HOMA_TENANT_A_PATHS, terms->paths);
	mnl_attr_put_u32(request, HOMA_TENANT_A_PERIOD_US, terms->period_us);
	mnl_attr_put(request, HOMA_TENANT_A_WINDOWS, terms->num_windows * sizeof(*terms->windows),
		     terms->windows);
	mnl_attr_nest_end(request, nest);
	error = netlink_change(request, &refusal);
	if (error)
		warnx("tenant %s: %s", name, *refusal.reason ? refusal.reason : strerror(error));
	return !error;
}

/* Returns whether the entry's terms are to change. */
static bool prepare(json_object *entry, bool steered)
{
	struct terms terms = get_terms(get(entry, "own")), set = get_terms(get(entry, "set"));
	struct terms wish = get_terms(get(entry, "wish"));

	drop_agents(entry, NULL);
	if (steered && count_rows(get(entry, "agents")))
		terms = narrow_terms(&terms, &wish);
	if (same_terms(&terms, &set))
		return false;
	put_terms(entry, "before", &set);
	put_terms(entry, "set", &terms);
	return true;
}

static bool save(struct ledger *ledger)
{
	if (save_rows(LEDGER_PATH, ledger->entries))
		return true;
	warnx("cannot write " LEDGER_PATH ": %m");
	return false;
}

static void enforce(struct ledger *ledger, bool steered)
{
	bool changes = false;
	json_object *entry;

	for_each_row(entry, ledger->entries)
		changes |= prepare(entry, steered);
	if (changes && !save(ledger))
		return;
	for (size_t i = count_rows(ledger->entries); i--;) {
		struct terms terms;

		entry = row_at(ledger->entries, i);
		terms = get_terms(get(entry, "set"));
		if (get(entry, "before") && !tell_kernel(get_text(entry, "name"), &terms))
			continue;
		json_object_object_del(entry, "before");
		if (!count_rows(get(entry, "agents")))
			json_object_array_del_idx(ledger->entries, i, 1);
	}
	save(ledger);
}

void ledger_close(struct ledger *ledger)
{
	enforce(ledger, true);
	release(ledger);
}

struct ledger *ledger_suspend(void)
{
	struct ledger *ledger = access(LOCK_PATH, W_OK) ? NULL : take();

	if (ledger)
		enforce(ledger, false);
	return ledger;
}

void ledger_resume(struct ledger *ledger)
{
	if (!ledger)
		return;
	if (read_kernel(ledger))
		enforce(ledger, true);
	release(ledger);
}

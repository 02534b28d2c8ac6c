// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <ctype.h>
#include <err.h>
#include <string.h>
#include <strings.h>

#include "commands.h"
#include "messages.h"
#include "pins.h"
#include "rows.h"
#include "state_file.h"

struct target {
	const char *kind, *name;
	json_object *job;	/* its row, if it is a job that is running */
};

/* Says so if paths were meant for a job that cannot keep to them. */
static void list_jobs(const struct books *books, json_object *answer)
{
	bool divided = books->topology.num_paths && books->topology.sharing == SHARE_PATHS;
	json_object *job;

	json_object_object_add(answer, "rows", json_object_get(books->cluster.jobs));
	for_each_row(job, books->cluster.jobs)
		if (get(job, "pathless") && get(job, "tenant") && get_number(job, "racks") > 1 &&
		    (divided || get_terms(job).paths))
			break;
	if (job)
		set_message(answer, "notice", "job %s is on native IPv4, where paths do nothing; "
			    "set net.homa.udp_port on every host", get_text(job, "job"));
}

static void list_host(const struct topology *topology, json_object *rows, const char *host,
		      json_object *report)
{
	json_object *rack = row_at(topology->racks, topology_rack_of(topology, host));
	json_object *row = add_row(rows);

	set_text(row, "host", host);
	if (rack)
		set_text(row, "rack", json_object_get_string(rack));
	json_object_object_add(row, "agent", json_object_new_boolean(!!report));
	set_number(row, "ranks", count_rows(get(report, "ranks")));
}

static int compare_hosts(const void *left, const void *right)
{
	return strverscmp(get_text(*(json_object *const *)left, "host"),
			  get_text(*(json_object *const *)right, "host"));
}

static void list_hosts(const struct books *books, json_object *rows)
{
	json_object *heard = json_object_new_object(), *report;

	for_each_row(report, books->reports) {
		const char *host = get_text(report, "host");

		list_host(&books->topology, rows, host, report);
		set_number(heard, topology_name_of(&books->topology, host) ?: host, 1);
	}
	json_object_object_foreach(books->topology.hosts, name, row) {
		if (!get(heard, name))
			list_host(&books->topology, rows, get_text(row, "name"), NULL);
	}
	json_object_array_sort(rows, compare_hosts);
	json_object_put(heard);
}

static void list_pins(const struct books *books, json_object *rows)
{
	json_object *pin;

	for_each_row(pin, books->pins) {
		json_object *row = add_row(rows);

		if (get(pin, "job"))
			set_message(row, "job", "%.*s", JOB_DIGITS, get_text(pin, "job"));
		else
			set_text(row, "tenant", get_text(pin, "tenant") ?: "");
		json_object_object_add(row, "settings", json_object_get(get(pin, "settings")));
	}
}

static json_object *find_job(const struct books *books, const char *key, const char *text)
{
	json_object *job;

	for_each_row(job, books->cluster.jobs)
		if (text_is(job, key, text))
			break;
	return job;
}

static bool is_like_job(const char *word)
{
	return strlen(word) == JOB_DIGITS && strspn(word, "0123456789abcdefABCDEF") == JOB_DIGITS;
}

/* Says whether @word is the job's id cut short or run on, or with a slip in one place. */
static bool resembles(const char *word, const char *digest)
{
	size_t length = strlen(word), head = 0, tail = 0;

	if (length >= JOB_DIGITS / 2 && !strncasecmp(word, digest, length))
		return true;
	if (length < JOB_DIGITS - 2 || length > JOB_DIGITS + 2)
		return false;
	while (head < length && tolower((unsigned char)word[head]) == digest[head])
		head++;
	while (head + tail < length && tail < JOB_DIGITS &&
	       tolower((unsigned char)word[length - 1 - tail]) == digest[JOB_DIGITS - 1 - tail])
		tail++;
	return head + tail >= JOB_DIGITS - 2;
}

/* Returns the whole digest of the job that @word names, among those under @key in @rows. */
static const char *find_digest(json_object *rows, const char *key, const char *word)
{
	json_object *row;

	for_each_row(row, rows)
		if (is_like_job(word) && !strncasecmp(get_text(row, key) ?: "", word, JOB_DIGITS))
			break;
	return get_text(row, key);
}

/* A mistyped job must not pass for a tenant. Returns false after giving @answer an error. */
static bool find_target(const struct books *books, const char *word, struct target *target,
			json_object *answer)
{
	const char *digest = find_digest(books->cluster.jobs, "digest", word) ?:
			     find_digest(books->pins, "job", word);
	json_object *job;

	if (digest) {
		*target = (struct target) { "job", digest, find_job(books, "digest", digest) };
		return true;
	}
	*target = (struct target) { "tenant", word, NULL };
	if (find_job(books, "tenant", word) || pin_settings(books->pins, "tenant", word))
		return true;
	for_each_row(job, books->cluster.jobs)
		if (resembles(word, get_text(job, "digest")))
			break;
	if (job)
		set_message(answer, "error", "there is no job or tenant '%.100s'; did you mean "
			    "job %s?", word, get_text(job, "job"));
	else if (!is_tenant_name(word) || is_like_job(word))
		set_message(answer, "error", "there is no job or tenant '%.100s'", word);
	return !get(answer, "error");
}

/* Takes over @pins. */
static void keep_pins(struct books *books, json_object *pins, json_object *answer)
{
	make_folders(books->pins_path);
	if (!save_rows(books->pins_path, pins)) {
		set_message(answer, "error", "the planner cannot write %s: %m", books->pins_path);
		json_object_put(pins);
		return;
	}
	json_object_put(books->pins);
	books->pins = pins;
	cluster_plan(&books->cluster, &books->topology, books->reports, books->pins);
}

void expire_pins(struct books *books, uint64_t now)
{
	json_object *missed = json_object_new_object(), *kept = json_object_new_array();
	json_object *outcome = json_object_new_object(), *pin;

	for_each_row(pin, books->pins) {
		const char *job = get_text(pin, "job");
		uint64_t since = now;

		if (job && !find_job(books, "digest", job)) {
			if (get(books->missed, job))
				since = get_number(books->missed, job);
			set_number(missed, job, since);
		}
		if (now - since < PIN_GRACE_MS)
			json_object_array_add(kept, json_object_get(pin));
	}
	json_object_put(books->missed);
	books->missed = missed;
	if (count_rows(kept) < count_rows(books->pins))
		keep_pins(books, json_object_get(kept), outcome);
	if (get(outcome, "error"))
		warnx("%s", get_text(outcome, "error"));
	json_object_put(outcome);
	json_object_put(kept);
}

/* Two-level takes its width from the racks, and uneven ones give it none. */
static void notice_one_group(const struct books *books, const char *key, const char *name,
			     json_object *answer)
{
	json_object *job;

	for_each_row(job, books->cluster.jobs)
		if (text_is(job, key, name) &&
		    get_number(row_at(get(job, "rules"), 0), "width") == get_number(job, "ranks"))
			set_message(answer, "notice", "job %s is not spread evenly over racks, so "
				    "two-level has one group of all its ranks; --width sets their "
				    "size", get_text(job, "job"));
}

static void pin(struct books *books, const struct target *target, json_object *changes,
		json_object *answer)
{
	bool is_job = !strcmp(target->kind, "job");
	const char *name = strdupa(target->name);	/* planning frees a job's row */
	json_object *settings;

	if (is_job && !target->job) {
		set_text(answer, "error", "that job has gone");
		return;
	}
	settings = change_settings(pin_settings(books->pins, target->kind, target->name), changes,
				   get_number(target->job, "ranks"),
				   !is_job || get(target->job, "tenant"), answer);
	if (!settings)
		return;
	if (!is_job && !find_job(books, "tenant", target->name))
		set_message(answer, "notice", "tenant %s has no job; the pin will hold once it has",
			    target->name);
	keep_pins(books, replace_pin(books->pins, target->kind, name, settings), answer);
	if (!get(answer, "error") && !get(settings, "width"))
		notice_one_group(books, is_job ? "digest" : "tenant", name, answer);
}

static void unpin(struct books *books, const struct target *target, json_object *answer)
{
	if (pin_settings(books->pins, target->kind, target->name))
		keep_pins(books, replace_pin(books->pins, target->kind, target->name, NULL),
			  answer);
	else
		set_message(answer, "error", "that %s has no pin", target->kind);
}

json_object *run_command(struct books *books, json_object *request)
{
	json_object *answer = json_object_new_object();
	const char *word = get_text(request, "target") ?: "";
	struct target target;

	if (text_is(request, "do", "jobs")) {
		list_jobs(books, answer);
	} else if (text_is(request, "do", "hosts")) {
		list_hosts(books, add_list(answer, "rows"));
	} else if (text_is(request, "do", "pins")) {
		list_pins(books, add_list(answer, "rows"));
	} else if (text_is(request, "do", "pin")) {
		if (find_target(books, word, &target, answer))
			pin(books, &target, get(request, "settings"), answer);
	} else if (text_is(request, "do", "unpin")) {
		if (find_target(books, word, &target, answer))
			unpin(books, &target, answer);
	} else {
		set_text(answer, "error", "the planner is too old for that request");
	}
	return answer;
}

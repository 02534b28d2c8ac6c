// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "cluster.h"
#include "messages.h"
#include "pins.h"
#include "rows.h"
#include "seal.h"

/* A host's word that it has a rank. */
struct claim {
	const char *job, *host;
	int rank, size;
	json_object *row, *report;
};

struct census {
	struct job *jobs;
	json_object **rows;		/* of each of those */
	int num_jobs;
	struct tenant *tenants;		/* in order of name */
	int num_tenants;
};

static bool rank_is_valid(json_object *rank)
{
	const char *tenant = get_text(rank, "tenant");

	return strlen(get_text(rank, "job") ?: "") == DIGEST_DIGITS &&
	       tenant && (!*tenant || is_tenant_name(tenant)) &&
	       get_number(rank, "rank") < get_number(rank, "size") &&
	       get_number(rank, "size") <= HOMA_MAX_RANKS;
}

bool report_is_valid(json_object *report)
{
	const char *host = get_text(report, "host");
	json_object *rank;

	for_each_row(rank, get(report, "ranks"))
		if (!rank_is_valid(rank))
			return false;
	return host && fold_name(strndupa(host, MAX_NAME + 1));
}

static int compare_jobs(const struct claim *a, const struct claim *b)
{
	return strcmp(a->job, b->job) ?: a->size - b->size;
}

static int compare_claims(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;

	return compare_jobs(a, b) ?: a->rank - b->rank ?: strcmp(a->host, b->host);
}

/* Returns the claims in order, with only one for a rank that several have claimed. */
static struct claim *gather_claims(json_object *reports, size_t *count)
{
	json_object *report, *row;
	struct claim *claims;
	size_t total = 0;

	for_each_row(report, reports)
		total += count_rows(get(report, "ranks"));
	claims = allocate(total, sizeof(*claims));
	total = 0;
	for_each_row(report, reports)
		for_each_row(row, get(report, "ranks"))
			claims[total++] = (struct claim) {
				get_text(row, "job"), get_text(report, "host"),
				get_number(row, "rank"), get_number(row, "size"), row, report,
			};
	qsort(claims, total, sizeof(*claims), compare_claims);
	*count = 0;
	for (size_t i = 0; i < total; i++)
		if (!i || compare_jobs(&claims[*count - 1], &claims[i]) ||
		    claims[*count - 1].rank != claims[i].rank)
			claims[(*count)++] = claims[i];
	return claims;
}

/* Returns how many of the @left claims are of the first one's job. */
static int job_run(const struct claim *claims, size_t left)
{
	size_t run = 0;

	while (run < left && !compare_jobs(claims, &claims[run]))
		run++;
	return run;
}

static struct tenant *find_tenant(const struct census *census, const char *name)
{
	for (int i = 0; name && i < census->num_tenants; i++)
		if (!strcmp(census->tenants[i].name, name))
			return &census->tenants[i];
	return NULL;
}

/* Hosts should have one policy. If they do not, each agent still keeps within its own. */
static struct tenant *add_tenant(struct census *census, const char *name, json_object *report,
				 json_object *pins)
{
	struct tenant *tenant = &census->tenants[census->num_tenants++];
	json_object *row;

	tenant->name = name;
	for_each_row(row, get(report, "tenants"))
		if (text_is(row, "name", name))
			tenant->own = get_terms(row);
	apply_settings(pin_settings(pins, "tenant", name), NULL, &tenant->pin);
	return tenant;
}

/* A job's own pin goes over its tenant's. */
static void add_job(struct census *census, const struct claim *claims, json_object *row,
		    json_object *pins)
{
	const char *name = get_text(row, "tenant");
	struct job *job = &census->jobs[census->num_jobs];
	struct tenant *tenant = find_tenant(census, name);

	census->rows[census->num_jobs++] = row;
	job->size = claims->size;
	job->hosts = allocate(job->size, sizeof(*job->hosts));
	for (int rank = 0; rank < job->size; rank++) {
		job->hosts[rank] = claims[rank].host;
		if (get_number(claims[rank].row, "pathless"))
			json_object_object_add(row, "pathless", json_object_new_boolean(true));
	}
	if (name && !tenant)
		tenant = add_tenant(census, name, claims->report, pins);
	apply_settings(pin_settings(pins, "tenant", name), &job->pin, NULL);
	apply_settings(pin_settings(pins, "job", claims->job), &job->pin,
		       tenant ? &tenant->pin : NULL);
}

static json_object *describe_job(json_object *rows, const struct claim *claim, int reported,
				 json_object *pins)
{
	const char *tenant = get_text(claim->row, "tenant");
	json_object *row = add_row(rows);
	bool pinned = pin_settings(pins, "job", claim->job) || pin_settings(pins, "tenant", tenant);

	set_text(row, "job", strndupa(claim->job, JOB_DIGITS));
	set_text(row, "digest", claim->job);
	if (*tenant)
		set_text(row, "tenant", tenant);
	set_number(row, "uid", get_number(claim->row, "uid"));
	set_number(row, "ranks", claim->size);
	set_number(row, "reported", reported);
	json_object_object_add(row, "pinned", json_object_new_boolean(pinned));
	return row;
}

static int compare_tenants(const void *left, const void *right)
{
	return strcmp(((const struct tenant *)left)->name, ((const struct tenant *)right)->name);
}

static void take_census(struct census *census, json_object *rows, json_object *reports,
			json_object *pins)
{
	size_t count, whole = 0;
	struct claim *claims = gather_claims(reports, &count);
	int run;

	for (size_t i = 0; i < count; i += run) {
		run = job_run(&claims[i], count - i);
		whole += run == claims[i].size;
	}
	*census = (struct census) {
		.jobs = allocate(whole, sizeof(*census->jobs)),
		.rows = allocate(whole, sizeof(*census->rows)),
		.tenants = allocate(whole, sizeof(*census->tenants)),
	};
	for (size_t i = 0; i < count; i += run) {
		json_object *row;

		run = job_run(&claims[i], count - i);
		row = describe_job(rows, &claims[i], run, pins);
		if (run == claims[i].size)
			add_job(census, &claims[i], row, pins);
	}
	qsort(census->tenants, census->num_tenants, sizeof(*census->tenants), compare_tenants);
	free(claims);
}

static void set_digest(json_object *row, const void *data, size_t size)
{
	char digest[DIGEST_DIGITS + 1];

	keyed_digest(data, size, digest);
	set_text(row, "digest", digest);
}

/* A plan may go to hundreds of hosts, and is written out only once. */
static void keep_text(json_object *row)
{
	char *text = strdup(json_object_to_json_string_ext(row, JSON_C_TO_STRING_PLAIN));

	if (text)
		json_object_set_serializer(row, json_object_userdata_to_json_string, text,
					   json_object_free_userdata);
}

static void publish_job(struct cluster *cluster, const struct job *job, const struct tenant *tenant,
			json_object *row)
{
	json_object *plan = json_object_new_object(), *hosts = add_list(row, "hosts");

	set_text(plan, "job", get_text(row, "digest"));
	set_digest(plan, &job->plan, offsetof(struct homa_plan, order) +
				     job->size * sizeof(*job->plan.order));
	set_plan(plan, &job->plan, job->size);
	keep_text(plan);
	json_object_object_add(cluster->plans, get_text(row, "digest"), plan);

	for (int rank = 0; rank < job->size; rank++)
		json_object_array_add(hosts, json_object_new_string(job->hosts[rank]));
	set_number(row, "racks", job->racks);
	json_object_object_add(row, "rules", json_object_get(get(plan, "rules")));
	json_object_object_add(row, "order", json_object_get(get(plan, "order")));
	if (tenant) {
		struct terms terms = narrow_terms(&tenant->own, &tenant->wish);

		set_terms(row, &terms);
	}
}

static void publish_wish(struct cluster *cluster, const struct tenant *tenant)
{
	json_object *row;

	if (same_terms(&tenant->wish, &(struct terms) {}))
		return;
	row = json_object_new_object();
	set_text(row, "name", tenant->name);
	json_object_object_add(cluster->wishes, tenant->name, set_terms(row, &tenant->wish));
}

void cluster_free(struct cluster *cluster)
{
	json_object_put(cluster->jobs);
	json_object_put(cluster->plans);
	json_object_put(cluster->wishes);
}

void cluster_plan(struct cluster *cluster, const struct topology *topology, json_object *reports,
		  json_object *pins)
{
	struct census census;

	cluster_free(cluster);
	*cluster = (struct cluster) {
		json_object_new_array(), json_object_new_object(), json_object_new_object(),
	};
	take_census(&census, cluster->jobs, reports, pins);
	lay_out_jobs(topology, census.jobs, census.num_jobs);
	for (int i = 0; i < census.num_jobs; i++) {
		struct tenant *tenant = find_tenant(&census, get_text(census.rows[i], "tenant"));

		if (tenant && census.jobs[i].racks > 1) {
			tenant->crosses = true;
			tenant->pathless |= !!get(census.rows[i], "pathless");
		}
	}
	share_core(topology, census.tenants, census.num_tenants);
	for (int i = 0; i < census.num_tenants; i++)
		publish_wish(cluster, &census.tenants[i]);
	for (int i = 0; i < census.num_jobs; i++) {
		publish_job(cluster, &census.jobs[i],
			    find_tenant(&census, get_text(census.rows[i], "tenant")),
			    census.rows[i]);
		free(census.jobs[i].hosts);
	}
	free(census.jobs);
	free(census.rows);
	free(census.tenants);
}

/* Adds the row of @name, if @rows has one, to @list. Returns it the first time. */
static json_object *add_once(json_object *list, json_object *added, json_object *rows,
			     const char *name)
{
	json_object *row = get(rows, name);

	if (!row || get(added, name))
		return NULL;
	set_number(added, name, 1);
	json_object_array_add(list, json_object_get(row));
	return row;
}

json_object *cluster_answer(const struct cluster *cluster, json_object *report)
{
	json_object *answer = json_object_new_object(), *rank;
	json_object *plans = add_list(answer, "plans"), *wishes = add_list(answer, "wishes");
	json_object *jobs = json_object_new_object(), *tenants = json_object_new_object();
	char *summary;
	size_t size;
	FILE *out = open_memstream(&summary, &size);

	if (!out)
		errx(EXIT_FAILURE, "out of memory");
	/* Most answers are never sent, and plans can be long, so their digests stand for them. */
	for_each_row(rank, get(report, "ranks")) {
		json_object *plan = add_once(plans, jobs, cluster->plans, get_text(rank, "job"));

		if (plan)
			fprintf(out, "%s%s", get_text(plan, "job"), get_text(plan, "digest"));
		add_once(wishes, tenants, cluster->wishes, get_text(rank, "tenant"));
	}
	fputs(json_object_to_json_string(wishes), out);
	if (fclose(out))
		errx(EXIT_FAILURE, "out of memory");
	set_digest(answer, summary, size);
	free(summary);
	json_object_put(jobs);
	json_object_put(tenants);
	return answer;
}

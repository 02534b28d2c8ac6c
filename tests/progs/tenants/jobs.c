// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: jobs [-p PORT] [-s MS] [-t MS] [-w OPEN_MS/PERIOD_MS] [-x COMMAND] JOB...
 * Starts the jobs in turn, lets them settle for -s, and counts what reaches the switch for -t.
 * With -x it counts twice, and runs COMMAND in between, while the jobs go on.
 *
 * A JOB is NAME,FROM,TO[,OPTION...]. Its client is in the namespace FROM, and its server in
 * TO, on PORT (4000) for the first job, and on the following ports for the others.
 *   size=BYTES     of each request (1000000); responses have one byte
 *   download       the reverse
 *   depth=N        RPCs at once on each client socket (enough for 300 KB, from 2 to 32)
 *   sockets=N      client sockets (1)
 *   client=CGROUP, server=CGROUP, cgroup=CGROUP for both
 *   pace=BYTES     SO_MAX_PACING_RATE of both ends
 *   priority=N     SO_PRIORITY of both ends
 *   ipv6
 *
 * It prints NAME_FIGURE=NUMBER lines; those from before COMMAND start with "before_".
 * All but the first two are of the DATA that goes in the job's main direction.
 *   rpcs           that finished
 *   grants         bit N: a GRANT had priority N
 *   kbps           payload, with what was sent again
 *   resent         the bytes that were
 *   late           percent of the payload that came after the first OPEN_MS of a period
 *   levels         bit N: a packet had priority N
 *   paths          bit N: a packet took path N
 *   strays         packets on none of the paths
 */
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>
#include <linux/homa_netlink.h>

#include "assertions.h"
#include "pattern.h"
#include "place.h"
#include "tap.h"

#define HEAD_START_MS	60
#define MS		1000000ULL

struct figures {
	uint64_t grants, bytes, resent, late, levels, paths, strays;
};

struct job {
	const char *name, *from, *to, *client_cgroup, *server_cgroup;
	unsigned int size, depth, sockets, pace, priority;
	bool download, ipv6;
	union homa_addr server;
	atomic_uint rpcs;
	struct figures figures;
};

struct end {
	struct job *job;
	struct homa_socket *sock;
	pthread_t thread;
	bool serves;
};

static struct job jobs[4];
static struct end ends[32];
static unsigned int job_count, end_count;
static unsigned int first_port = 4000, settle_ms = 150, duration_ms = 400;
static unsigned int open_ms = 1, period_ms = 1;
static atomic_bool stopping;

static void parse_option(struct job *job, char *value)
{
	const char *key = strsep(&value, "=");

	if (!strcmp(key, "download"))
		job->download = true;
	else if (!strcmp(key, "ipv6"))
		job->ipv6 = true;
	else if (!value)
		errx(2, "'%s' needs a value", key);
	else if (!strcmp(key, "size"))
		job->size = atoi(value);
	else if (!strcmp(key, "depth"))
		job->depth = atoi(value);
	else if (!strcmp(key, "sockets"))
		job->sockets = atoi(value);
	else if (!strcmp(key, "pace"))
		job->pace = atoi(value);
	else if (!strcmp(key, "priority"))
		job->priority = atoi(value);
	else if (strcmp(key, "client") && strcmp(key, "server") && strcmp(key, "cgroup"))
		errx(2, "no option '%s'", key);
	if (!strcmp(key, "client") || !strcmp(key, "cgroup"))
		job->client_cgroup = value;
	if (!strcmp(key, "server") || !strcmp(key, "cgroup"))
		job->server_cgroup = value;
}

static void parse_job(struct job *job, char *text)
{
	job->name = strsep(&text, ",");
	job->from = strsep(&text, ",");
	job->to = strsep(&text, ",");
	if (!job->to)
		errx(2, "a job is NAME,FROM,TO[,OPTION...]");
	job->size = HOMA_MAX_MESSAGE_LENGTH;
	job->sockets = 1;
	while (text)
		parse_option(job, strsep(&text, ","));
	job->depth = job->depth ?: MIN(MAX(300000 / job->size, 2), 32);
}

static struct iovec body(const struct job *job, bool request)
{
	return (struct iovec){ (void *)pattern(job - jobs),
			       request == job->download ? 1 : job->size };
}

/* Returns false once the run is over. */
static bool receive(struct end *end, struct homa_msg *msg)
{
	struct iovec expected = body(end->job, end->serves);
	int failed = TEMP_FAILURE_RETRY(homa_recv(end->sock, msg, 0));

	if (stopping)
		return false;
	if (failed)
		FAIL("an RPC of job %s: %s", end->job->name, homa_strerror(errno));
	CHECK_EQ(msg->length, expected.iov_len);
	CHECK_EQ(matching_bytes(msg->iov, msg->iovcnt, expected.iov_base), msg->length);
	return true;
}

static void *serve(void *arg)
{
	struct end *end = arg;
	struct iovec response = body(end->job, false);
	struct homa_msg request = {};

	while (receive(end, &request))
		CHECK(!homa_reply(end->sock, &request, &response, 1, 0) || stopping);
	return NULL;
}

static void *call(void *arg)
{
	struct end *end = arg;
	struct job *job = end->job;
	struct iovec request = body(job, true);
	struct homa_msg response = {};

	for (unsigned int begun = 0; ; begun++) {
		if (begun >= job->depth) {
			if (!receive(end, &response))
				return NULL;
			job->rpcs++;
		}
		CHECK(!homa_send(end->sock, &job->server.sa, &request, 1, 0, NULL, 0) || stopping);
	}
}

static void open_end(struct job *job, int port)
{
	struct end *end = &ends[end_count];

	CHECK(end_count++ < COUNT(ends));
	enter_netns(port ? job->to : job->from);
	*end = (struct end){ .job = job, .serves = port };
	end->sock = open_in_cgroup(port ? job->server_cgroup : job->client_cgroup,
				   job->server.sa.sa_family, port);
	if (job->pace)
		set_option(end->sock, SO_MAX_PACING_RATE, job->pace);
	if (job->priority)
		set_option(end->sock, SO_PRIORITY, job->priority);
}

static void open_job(struct job *job)
{
	int port = first_port + (job - jobs);

	job->server = address_of(job->to, job->ipv6 ? AF_INET6 : AF_INET, port);
	open_end(job, port);
	for (unsigned int i = 0; i < job->sockets; i++)
		open_end(job, 0);
}

static void count(const struct sighting *seen)
{
	bool request = seen->dport < HOMA_MIN_DEFAULT_PORT;
	unsigned int index = (request ? seen->dport : seen->sport) - first_port;
	unsigned int path = seen->path - HOMA_FIRST_PATH;
	struct figures *figures;

	if (index >= job_count)
		return;
	figures = &jobs[index].figures;
	if (seen->type == TYPE_GRANT)
		figures->grants |= 1 << seen->priority;
	if (seen->type != TYPE_DATA || request == jobs[index].download)
		return;
	figures->bytes += seen->payload;
	figures->levels |= 1 << seen->priority;
	if (seen->resent)
		figures->resent += seen->payload;
	if (seen->time_ns / MS % period_ms >= open_ms)
		figures->late += seen->payload;
	if (path < HOMA_NUM_PATHS)
		figures->paths |= 1ULL << path;
	else
		figures->strays++;
}

static void print_figures(const char *prefix, const struct job *job, unsigned int rpcs)
{
	const struct figures *figures = &job->figures;
	const struct {
		const char *name;
		int64_t value;
	} lines[] = {
		{ "rpcs", rpcs },
		{ "grants", figures->grants },
		{ "kbps", figures->bytes * 8 / duration_ms },
		{ "resent", figures->resent },
		{ "late", figures->late * 100 / (figures->bytes ?: 1) },
		{ "levels", figures->levels },
		{ "paths", figures->paths },
		{ "strays", figures->strays },
	};

	for (size_t i = 0; i < COUNT(lines); i++)
		printf("%s%s_%s=%lld\n", prefix, job->name, lines[i].name,
		       (long long)lines[i].value);
}

static void measure(const char *prefix)
{
	unsigned int rpcs[COUNT(jobs)] = {};
	struct sighting seen;
	struct timespec now;
	uint64_t start;
	int tap;

	tap = open_tap("switch");
	usleep(settle_ms * 1000);
	clock_gettime(CLOCK_REALTIME, &now);
	start = now.tv_sec * 1000 * MS + now.tv_nsec;
	for (unsigned int i = 0; i < job_count; i++) {
		jobs[i].figures = (struct figures){};
		jobs[i].rpcs = 0;
	}
	usleep(duration_ms * 1000);
	for (unsigned int i = 0; i < job_count; i++)
		rpcs[i] = jobs[i].rpcs;
	while (next_sighting(tap, &seen))
		if (seen.time_ns >= start && seen.time_ns < start + duration_ms * MS)
			count(&seen);
	for (unsigned int i = 0; i < job_count; i++)
		print_figures(prefix, &jobs[i], rpcs[i]);
	close(tap);
}

static void run_on_host(const char *command)
{
	char *line;

	OK(asprintf(&line, "exec >&2; %s", command));
	enter_netns("host");
	CHECK_EQ(system(line), 0);
	free(line);
}

/* Servers hear of the cancellations before they close, so no response lingers. */
static void stop(void)
{
	stopping = true;
	for (struct end *end = ends; end < ends + end_count; end++)
		if (!end->serves)
			OK(homa_abort(end->sock, 0, ECANCELED));
	usleep(50000);
	for (struct end *end = ends; end < ends + end_count; end++) {
		OK(shutdown(homa_fd(end->sock), SHUT_RDWR));
		pthread_join(end->thread, NULL);
	}
}

int main(int argc, char **argv)
{
	const char *command = NULL;
	int letter;

	while ((letter = getopt(argc, argv, "p:s:t:w:x:")) != -1) {
		if (letter == 'p')
			first_port = atoi(optarg);
		else if (letter == 's')
			settle_ms = atoi(optarg);
		else if (letter == 't')
			duration_ms = atoi(optarg);
		else if (letter == 'x')
			command = optarg;
		else if (letter != 'w' || sscanf(optarg, "%u/%u", &open_ms, &period_ms) != 2)
			errx(2, "usage: jobs [OPTION...] JOB...");
	}
	job_count = argc - optind;
	CHECK_IN(job_count, 1, COUNT(jobs));
	for (unsigned int i = 0; i < job_count; i++) {
		parse_job(&jobs[i], argv[optind + i]);
		open_job(&jobs[i]);
	}
	for (struct end *end = ends; end < ends + end_count; end++) {
		if (end > ends && end->job != end[-1].job)
			usleep(HEAD_START_MS * 1000);
		CHECK(!pthread_create(&end->thread, NULL, end->serves ? serve : call, end));
	}
	if (command) {
		measure("before_");
		run_on_host(command);
	}
	measure("");
	stop();
	return 0;
}

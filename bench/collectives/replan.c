// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Job 0 makes all-reduces throughout, while job 1 comes and goes.
 * usage: replan JOB HOSTS VISITS
 * After that many visits replan.sh is told to kill the service, and as many more follow. Prints
 * "joins", "leaves", "plan" and "kill", each with its time, and for each process
 * "calls STAGE MADE FAILED WRONG", where stage 1 begins with the kill.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "control.h"
#include "group.h"
#include "team.h"
#include "values.h"

#define PAUSE_US	2000	/* between calls, as for a job's own work */
#define STAY_US		250000	/* and up to a fifth more, to meet the service's timers anyhow */

/* What team_signals() has reached */
enum stage { STEERED, KILLED, OVER };

static struct {
	int made, failed, wrong;
} calls[OVER + 1];

static void note(const char *event, double time)
{
	if (!team.host)
		printf("%s %.6f\n", event, time);
}

/* The sizes take turns, so that each of a plan's first rules has its calls. */
static void call(struct homa_group *group)
{
	static const size_t counts[] = { 2, 250, 1000, 4000 };
	static unsigned int turn;
	static float data[4000];
	size_t count = counts[turn++ % (sizeof(counts) / sizeof(*counts))];
	enum stage stage = team_signals();

	values_fill(data, count);
	calls[stage].made++;
	if (homa_all_reduce(group, data, data, count, HOMA_FLOAT32, HOMA_SUM, NULL))
		calls[stage].failed++;
	else if (!values_are_summed(data, count))
		calls[stage].wrong++;
}

static void close_group(struct homa_group *group)
{
	if (homa_group_close(group))
		calls[team_signals()].failed++;
}

static void stay(void)
{
	struct homa_group *group = group_open();
	struct homa_plan plan;

	group_join(group, team.host);
	group_await_plan(group);
	group_must(group, homa_group_get_plan(group, &plan), "homa_group_get_plan");
	team_wait_for_both();
	while (team_max(team_signals()) < OVER) {
		call(group);
		if (!homa_group_error(group, NULL) && group_plan_changed(group, &plan))
			note("plan", team_max(now()));
		usleep(PAUSE_US);
	}
	close_group(group);
}

static void linger(void)
{
	static unsigned int seed;

	usleep(STAY_US + rand_r(&seed) % (STAY_US / 5));
}

/* The kill is not awaited, so that it may fall while a plan is on its way. */
static void ask_for_kill(void)
{
	int fd = open("/run/replan-kill", O_WRONLY);

	if (fd < 0 || write(fd, "\n", 1) != 1)
		err(1, "/run/replan-kill");
	close(fd);
	note("kill", now());
	team_signal();
}

static void visit(bool killing)
{
	struct homa_group *group = group_open();

	team_wait();
	if (killing && !team.host)
		ask_for_kill();
	note("joins", team_max(now()));
	group_join(group, team.host);
	call(group);
	linger();
	call(group);
	note("leaves", team_max(now()));
	close_group(group);
	linger();
}

static void come_and_go(int visits)
{
	team_wait_for_both();
	for (int i = 0; i < 2 * visits; i++)
		visit(i == visits);
	team_wait();
	if (!team.host)
		team_signal();
}

int main(int argc, char **argv)
{
	if (argc != 4 || atoi(argv[3]) < 1)
		errx(2, "usage: replan JOB HOSTS VISITS");
	setvbuf(stdout, NULL, _IOFBF, 0);
	team_join(atoi(argv[1]), atoi(argv[2]));
	values_init();
	if (team.job)
		come_and_go(atoi(argv[3]));
	else
		stay();
	for (int stage = STEERED; stage <= OVER; stage++)
		printf("calls %d %d %d %d\n", stage > STEERED, calls[stage].made,
		       calls[stage].failed, calls[stage].wrong);
	return 0;
}

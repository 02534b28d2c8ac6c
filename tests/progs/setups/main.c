// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Try whole set-ups, drawn at random, and print TAP. The environment chooses them:
 *   HOMA_SEED        the series; 1 by default
 *   HOMA_FIRST_DRAW  the number of the first draw; 1 by default
 *   HOMA_DRAWS       how many to try
 *   HOMA_VERBOSE     if 1, describe those that pass too
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "device.h"

#define DEFAULT_DRAWS	60
#define HUNG_SECONDS	120

static uint32_t setting(const char *name, uint32_t otherwise)
{
	const char *text = getenv(name);
	unsigned long long value;
	char *end;

	if (!text || !*text)
		return otherwise;
	value = strtoull(text, &end, 10);
	if (*end || value > UINT32_MAX)
		errx(2, "%s must be a whole number below 2^32, not '%s'", name, text);
	return value;
}

/* A warning or a crash then follows the number of its draw on the console. */
static void tell_console(uint32_t seed, uint32_t number)
{
	FILE *console = fopen("/dev/kmsg", "w");

	if (!console)
		return;
	fprintf(console, "<4>setups: HOMA_SEED=%u HOMA_FIRST_DRAW=%u\n", seed, number);
	fclose(console);
}

static unsigned long kernel_taint(void)
{
	FILE *file = fopen("/proc/sys/kernel/tainted", "r");
	unsigned long taint;

	if (!file || fscanf(file, "%lu", &taint) != 1)
		err(1, "cannot read the kernel's taint");
	fclose(file);
	return taint;
}

static bool run(const struct setup *setup)
{
	unsigned long taint = kernel_taint();

	assertions_begin();
	network_build(setup);
	obstacles_build(setup);
	traffic_run(setup);

	/* The rig sees every warning, but only this ties the first to a set-up. */
	if (kernel_taint() != taint)
		FAIL_LATER("the kernel warned; see its console");
	counters_check(setup);
	return assertions_held();
}

/* Each draw has a process group of its own, so that it can leave nothing behind. */
static bool passes(const struct setup *setup, int log)
{
	pid_t child = fork();
	siginfo_t end;

	if (child < 0)
		err(2, "cannot start a draw");
	if (!child) {
		setpgid(0, 0);
		dup2(log, STDERR_FILENO);
		alarm(HUNG_SECONDS);
		_exit(run(setup) ? 0 : 1);
	}
	if (waitid(P_PID, child, &end, WEXITED | WNOWAIT))
		err(2, "cannot wait for a draw");
	kill(-child, SIGKILL);
	waitpid(child, NULL, 0);
	if (end.si_code != CLD_EXITED && end.si_status == SIGALRM)
		dprintf(log, "the calls had not ended after %d s\n", HUNG_SECONDS);
	else if (end.si_code != CLD_EXITED)
		dprintf(log, "the draw died of signal %d\n", end.si_status);
	return !end.si_status;
}

static bool try_draw(uint32_t seed, uint32_t number, uint32_t place)
{
	FILE *log = fdopen(memfd_create("log", 0), "a+");
	struct setup setup;
	char line[500];
	bool good;

	if (!log)
		err(2, "cannot make a log");
	draw_setup(&setup, seed, number);
	tell_console(seed, number);
	good = passes(&setup, fileno(log));
	printf("%sok %u - seed %u, draw %u\n", good ? "" : "not ", place, seed, number);
	rewind(log);
	while (fgets(line, sizeof(line), log))
		printf("# %s", line);
	fclose(log);
	if (!good || setting("HOMA_VERBOSE", 0)) {
		describe(&setup);
		printf("# replay: HOMA_SEED=%u HOMA_FIRST_DRAW=%u HOMA_DRAWS=1 %s\n",
		       seed, number, "make test SUITE=setups");
	}
	fflush(stdout);
	return good;
}

int main(void)
{
	uint32_t seed = setting("HOMA_SEED", 1), first = setting("HOMA_FIRST_DRAW", 1);
	uint32_t draws = setting("HOMA_DRAWS", DEFAULT_DRAWS);
	bool good = true;

	if (!draws)
		errx(2, "HOMA_DRAWS must be at least 1");
	device_prepare();
	traffic_prepare();
	printf("1..%u\n", draws);
	for (uint32_t i = 0; i < draws; i++)
		good &= try_draw(seed, first + i, i + 1);
	return !good;
}

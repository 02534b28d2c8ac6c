// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Runs the cases that match its arguments, several at a time, and prints TAP. */
#include <fnmatch.h>
#include <stdarg.h>

#include "check.h"

#define EXIT_SKIP	77

struct test_case {
	const char *suite;
	char *name;
	void (*run)(void);
	int variant;
	enum company company;
	pid_t pid;
	FILE *notes;	/* TAP wants them after the result */
	long started_ms;
};

static struct test_case cases[1024], *current;
static int num_cases, running, finished, failed;

int variant;

void add_case(const char *suite, const char *name, void (*run)(void),
	      int which, enum company company)
{
	if (num_cases == ARRAY_SIZE(cases))
		abort();
	cases[num_cases++] = (struct test_case){ suite, strdup(name), run, which, company };
}

void note(const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	dprintf(current ? fileno(current->notes) : STDOUT_FILENO, "# %s\n", text);
}

static void note_failure(const char *text)
{
	note("%s", text);
}

void skip(const char *reason)
{
	note("%s", reason);
	exit(EXIT_SKIP);
}

static void hung(int signal)
{
	FAIL("still running after its time limit");
}

static void start(struct test_case *test)
{
	test->started_ms = now_ms();
	test->notes = tmpfile();
	CHECK(test->notes);
	test->pid = OK(fork());
	if (test->pid) {
		running++;
		return;
	}
	current = test;
	variant = test->variant;
	setpgid(0, 0);
	signal(SIGALRM, hung);
	alarm(CASE_SECONDS);
	run_checked(test->run);
	exit(EXIT_SUCCESS);
}

static void print_notes(FILE *notes)
{
	char line[512];

	rewind(notes);
	while (fgets(line, sizeof(line), notes))
		dprintf(STDOUT_FILENO, "%s", line);
	fclose(notes);
}

static void finish_one(void)
{
	struct test_case *test = cases;
	bool skipped, passed;
	int status;
	pid_t pid;

	pid = OK(wait(&status));
	while (test->pid != pid)
		test++;
	test->pid = 0;
	/* A case that failed may have left children in its process group. */
	kill(-pid, SIGKILL);
	skipped = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIP;
	passed = !status || skipped;
	dprintf(STDOUT_FILENO, "%sok %d - %s # %s%ld ms\n", passed ? "" : "not ", ++finished,
		test->name, skipped ? "SKIP after " : "", now_ms() - test->started_ms);
	if (WIFSIGNALED(status))
		note("%s", strsignal(WTERMSIG(status)));
	print_notes(test->notes);
	failed += !passed;
	running--;
}

static bool chosen(const struct test_case *test, int argc, char **argv)
{
	char path[160];

	snprintf(path, sizeof(path), "%s/%s", test->suite, test->name);
	for (int i = 1; i < argc; i++)
		if (!fnmatch(argv[i], path, 0))
			return true;
	return false;
}

static void run_all(enum company company, int jobs, int argc, char **argv)
{
	for (int i = 0; i < num_cases; i++) {
		if (cases[i].company != company || !chosen(&cases[i], argc, argv))
			continue;
		if (running == jobs)
			finish_one();
		start(&cases[i]);
	}
	while (running)
		finish_one();
}

int main(int argc, char **argv)
{
	int planned = 0;

	report_failure = note_failure;
	for (int i = 0; i < num_cases; i++)
		planned += chosen(&cases[i], argc, argv);
	if (!planned) {
		fprintf(stderr, "No such case. Usage: check SUITE/CASE..., with * as a wildcard\n");
		return 2;
	}
	if (access("/dev/net/tun", F_OK))
		shell("exec modprobe tun");
	/* The instruction clock leaps ahead while a page is read from the host. */
	OK(mlockall(MCL_CURRENT));
	/* Made once here, for every case to inherit. */
	pattern(0);
	dprintf(STDOUT_FILENO, "1..%d\n", planned);
	run_all(SHARED, MAX(env_number("HOMA_JOBS", 4), 1), argc, argv);
	run_all(ALONE, 1, argc, argv);
	return !!failed;
}

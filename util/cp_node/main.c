// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* cp_node: generates and times RPC traffic over Homa or TCP. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base.h"
#include "client.h"
#include "message.h"
#include "server.h"

#define MAX_WORDS	256

/* Held by a command while it runs, and while statistics are logged. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* A command has left a client or server running. */
static bool running;

static void *log_statistics(void *unused)
{
	int64_t last = now_ns();

	thread_give_way();
	for (;;) {
		int64_t now;

		sleep(1);
		pthread_mutex_lock(&lock);
		now = now_ns();
		servers_log_rates((now - last) / 1e9);
		clients_log_rates((now - last) / 1e9);
		pthread_mutex_unlock(&lock);
		last = now;
	}
	return NULL;
}

static int do_client(char **words)
{
	struct options options;
	struct client *client;

	if (options_parse(&options, CLIENT, words))
		return -1;
	client = client_start(&options);
	if (!client)
		return -1;
	running = !options_run_ends(&options);
	if (running)
		return 0;
	pthread_mutex_unlock(&lock);
	client_drain(client);
	pthread_mutex_lock(&lock);
	return client_finish(client);
}

static int do_server(char **words)
{
	struct options options;
	struct timespec duration;

	if (options_parse(&options, SERVER, words) || servers_start(&options))
		return -1;
	running = !options.duration;
	if (running)
		return 0;
	duration = to_timespec(options.duration * NS_PER_SEC);
	pthread_mutex_unlock(&lock);
	nanosleep(&duration, NULL);
	pthread_mutex_lock(&lock);
	servers_stop();
	return 0;
}

static int do_stop(char **words)
{
	if (!*words)
		return log_error("stop takes clients, senders or servers");
	for (; *words; words++) {
		if (!strcmp(*words, "clients"))
			clients_stop();
		else if (!strcmp(*words, "senders"))
			clients_stop_sending();
		else if (!strcmp(*words, "servers"))
			servers_stop();
		else
			return log_error("stop takes clients, senders or servers, not '%s'",
					 *words);
	}
	return 0;
}

static int set_log_flag(const char *flag, const char *value)
{
	if (strcmp(flag, "--file") && strcmp(flag, "--level"))
		return log_error("unknown log flag '%s'", flag);
	if (!value)
		return log_error("%s needs a value", flag);
	if (!strcmp(flag, "--file"))
		return log_open(value);
	if (strcmp(value, "normal") && strcmp(value, "verbose"))
		return log_error("--level takes normal or verbose, not '%s'",
				 value);
	log_verbose = !strcmp(value, "verbose");
	return 0;
}

static int do_log(char **words)
{
	char text[1000];
	size_t used = 0;

	for (; *words && !strncmp(*words, "--", 2); words += 2)
		if (set_log_flag(words[0], words[1]))
			return -1;
	for (; *words && used < sizeof(text); words++)
		used += snprintf(text + used, sizeof(text) - used, "%s%s",
				 used ? " " : "", *words);
	if (used)
		log_line("%s", text);
	return 0;
}

static int do_dump_times(char **words)
{
	if (!words[0] || (words[1] && words[2]))
		return log_error("usage: dump_times FILE [EXP]");
	return clients_dump_times(words[0], words[1]);
}

static int64_t length_of(int length, const void *unused)
{
	return length;
}

static int64_t packets_of(int length, const void *mtu)
{
	return message_packets(length, *(const int *)mtu);
}

static int do_info(char **words)
{
	struct workload workload;
	int mtu = words[0] && words[1] ? atoi(words[1]) : 0;

	if (mtu < 128 || mtu > 65536 || workload_parse(&workload, words[0]))
		return log_error("usage: info WORKLOAD MTU, with an MTU from 128 to 65536");
	log_line("Workload %s: mean %.1f bytes in %.2f packets, median %d bytes",
		 words[0], workload_mean(&workload, length_of, NULL),
		 workload_mean(&workload, packets_of, &mtu),
		 workload_length(&workload, 0.5));
	return 0;
}

static int do_nothing(char **words)
{
	return 0;
}

static void leave(int status)
{
	log_line("cp_node exiting");
	exit(status);
}

static int do_exit(char **words)
{
	leave(0);
	return 0;
}

static int do_help(char **words);

static const struct {
	const char *name;
	int (*run)(char **words);
	const char *help;
} commands[] = {
	{ "client", do_client, "FLAGS: send requests" },
	{ "server", do_server, "FLAGS: answer them" },
	{ "stop", do_stop, "clients|senders|servers..." },
	{ "log", do_log, "[--file NAME] [--level normal|verbose] [WORDS]" },
	{ "dump_times", do_dump_times,
	  "FILE [EXP]: write the round trips since the last dump" },
	{ "info", do_info, "WORKLOAD MTU: describe a workload" },
	{ "debug", do_nothing, "no effect" },
	{ "tt", do_nothing, "no effect; Homa has tracepoints instead" },
	{ "exit", do_exit, "end the program" },
	{ "help", do_help, "print this" },
};

static int do_help(char **words)
{
	puts("Usage: cp_node [COMMAND]\n"
	     "With no command, it reads them from standard input. For example:\n"
	     "  cp_node server\n"
	     "  cp_node client --servers HOST --workload w4 --gbps 1 --client-max 1000 --duration 10\n"
	     "\nCommands:");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-11s %s\n", commands[i].name, commands[i].help);
	puts("\nClient flags, with (defaults):");
	options_help(CLIENT);
	puts("\nServer flags:");
	options_help(SERVER);
	return 0;
}

static bool asks_for_help(char **words)
{
	for (; *words; words++)
		if (!strcmp(*words, "--help") || !strcmp(*words, "-h"))
			return true;
	return false;
}

static int run_command(char **words)
{
	const char *name = asks_for_help(words) ? "help" : words[0];

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		int err;

		if (strcmp(name, commands[i].name))
			continue;
		pthread_mutex_lock(&lock);
		err = commands[i].run(words + 1);
		pthread_mutex_unlock(&lock);
		return err;
	}
	return log_error("unknown command '%s'; try 'help'", name);
}

static void run_line(char *line)
{
	char *words[MAX_WORDS];

	for (int i = 0; i < MAX_WORDS; i++) {
		words[i] = strtok_r(line, " \t\r\n", &line);
		if (!words[i]) {
			if (i)
				run_command(words);
			return;
		}
	}
	log_error("a command has at most %d words", MAX_WORDS - 1);
}

static void run_standard_input(void)
{
	char *line = NULL;
	size_t size;

	for (;;) {
		fputs("% ", stdout);
		fflush(stdout);
		if (getline(&line, &size, stdin) < 0)
			break;
		run_line(line);
	}
	free(line);
}

/* Best effort: no paging in of code during a run, and room for TCP pools. */
static void prepare_process(void)
{
	struct rlimit files;

	mlockall(MCL_CURRENT);
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

int main(int argc, char **argv)
{
	int err;

	prepare_process();
	thread_start(log_statistics, NULL);
	if (argc == 1) {
		run_standard_input();
		leave(0);
	}
	err = run_command(argv + 1);
	while (running)
		pause();
	if (!asks_for_help(argv + 1))
		leave(err ? 1 : 0);
	return 0;
}

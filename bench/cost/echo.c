// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The leanest echo client and server that each transport allows. On the
 * instruction clock, the busy time that the client prints is a count of
 * instructions.
 */
#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "echo.h"
#include "marker.h"

static const char usage[] =
"usage: echo serve|call TRANSPORT ADDRESS[:PORT] [OPTION]...\n"
"TRANSPORT is homa (sendmsg and recvmsg), libhoma, udp, tcp (blocking calls, in\n"
"order), tcp-level or tcp-edge (epoll, triggered in that way).\n"
"  --size BYTES     of each message (100)\n"
"  --count N        echoes to measure (1000)\n"
"  --warmup N       echoes before those (0)\n"
"  --peers N        call N consecutive IPv4 addresses in turn; homa, tcp\n"
"  --sources N      call from N consecutive addresses in turn; homa\n"
"  --source ADDRESS call from this address, or the first of those\n"
"  --outstanding N  requests in flight; TCP has a connection for each\n"
"  --hold N         answer the oldest request once N have come; homa\n"
"  --timeout S      end the client if its echoes take longer\n"
"  --turns FILE     alternate with a client on the other of CPUs 0 and 1; FILE\n"
"                   starts as 4 zero bytes\n"
"  --linger         keep the sockets open until killed";

struct options opt = {
	.size = 100,
	.count = 1000,
	.outstanding = 1,
	.hold = 1,
	.peers = 1,
};

union homa_addr address_plus(union homa_addr base, long n)
{
	if (n)
		base.in4.sin_addr.s_addr = htonl(ntohl(base.in4.sin_addr.s_addr) + n);
	return base;
}

/* @address may be NULL. */
int bound_socket(int type, int protocol, const union homa_addr *address)
{
	int fd = socket(opt.server.sa.sa_family, type, protocol);
	int on = 1;

	if (fd < 0)
		err(1, "socket%s", protocol == IPPROTO_HOMA ? " (is homa.ko loaded?)" : "");
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)))
		err(1, "SO_REUSEADDR");
	if (address && bind(fd, &address->sa, sizeof(*address)))
		err(1, "bind");
	return fd;
}

const union homa_addr *given_source(void)
{
	return opt.source.sa.sa_family ? &opt.source : NULL;
}

void announce_ready(void)
{
	puts("ready");
	fflush(stdout);
}

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Of the first CPU. /proc/stat has the same figure, but in steps of 10 ms. */
static long long idle_ns(void)
{
	FILE *file = fopen("/proc/timer_list", "r");
	long long idle = -1;
	char line[256];

	if (!file)
		err(1, "/proc/timer_list");
	while (idle < 0 && fgets(line, sizeof(line), file))
		sscanf(line, " .idle_sleeptime : %lld", &idle);
	fclose(file);
	if (idle < 0)
		errx(1, "/proc/timer_list has no idle time");
	return idle;
}

static void exchange(const struct transport *transport, long first, long count)
{
	if (transport->run) {
		transport->run(count);
		return;
	}
	for (long serial = first; serial < first + count; serial++) {
		transport->request(serial + opt.outstanding - 1);
		transport->response(serial);
	}
}

/* This spins, since sleeping would share the scheduler's memory between the CPUs. */
static void wait_for_turn(const atomic_int *turn, int cpu)
{
	while (*turn != cpu)
		__builtin_ia32_pause();
}

static void exchange_in_turns(const struct transport *transport)
{
	int fd = open(opt.turns, O_RDWR), cpu = sched_getcpu();
	/* cppcheck-suppress invalidFunctionArg */
	atomic_int *turn = mmap(NULL, sizeof(*turn), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (turn == MAP_FAILED)
		err(1, "%s", opt.turns);
	close(fd);
	for (long serial = 0; serial < opt.warmup + opt.count; serial++) {
		wait_for_turn(turn, cpu);
		if (serial == opt.warmup)
			EMIT_MARKER(MARKER_START);
		exchange(transport, serial, 1);
		if (serial == opt.warmup + opt.count - 1)
			EMIT_MARKER(MARKER_STOP);
		*turn = !cpu;
	}
	/* A TCP server ends with its first connection, so let the other client finish. */
	wait_for_turn(turn, 0);
}

static void call(const struct transport *transport)
{
	long long idle, elapsed;

	transport->open();
	alarm(opt.timeout);
	if (opt.turns) {
		exchange_in_turns(transport);
		return;
	}
	for (int i = 0; transport->request && i < opt.outstanding - 1; i++)
		transport->request(i);
	exchange(transport, 0, opt.warmup);

	idle = idle_ns();
	elapsed = now_ns();
	EMIT_MARKER(MARKER_START);
	exchange(transport, opt.warmup, opt.count);
	EMIT_MARKER(MARKER_STOP);
	elapsed = now_ns() - elapsed;
	idle = idle_ns() - idle;
	alarm(0);

	printf("busy %lld idle %lld\n", (elapsed - idle) / opt.count, idle / opt.count);
	fflush(stdout);
	if (opt.linger)
		pause();
}

static void parse_options(int argc, char **argv)
{
	static const struct option names[] = {
		{ "size", required_argument, NULL, 's' },
		{ "count", required_argument, NULL, 'c' },
		{ "warmup", required_argument, NULL, 'w' },
		{ "peers", required_argument, NULL, 'p' },
		{ "sources", required_argument, NULL, 'n' },
		{ "source", required_argument, NULL, 'a' },
		{ "outstanding", required_argument, NULL, 'o' },
		{ "hold", required_argument, NULL, 'h' },
		{ "timeout", required_argument, NULL, 't' },
		{ "turns", required_argument, NULL, 'u' },
		{ "linger", no_argument, NULL, 'g' },
		{}
	};
	int key;

	while ((key = getopt_long(argc, argv, "", names, NULL)) != -1) {
		switch (key) {
		case 's':
			opt.size = parse_number("--size", optarg, 1, HOMA_MAX_MESSAGE_LENGTH);
			break;
		case 'c':
			opt.count = parse_number("--count", optarg, 1, INT_MAX / 4);
			break;
		case 'w':
			opt.warmup = parse_number("--warmup", optarg, 0, INT_MAX / 4);
			break;
		case 'p':
			opt.peers = parse_number("--peers", optarg, 1, ECHO_MAX_PEERS);
			break;
		case 'n':
			opt.sources = parse_number("--sources", optarg, 1, ECHO_MAX_PEERS);
			break;
		case 'a':
			opt.source = resolve(optarg, AF_INET, 0);
			break;
		case 'o':
			opt.outstanding = parse_number("--outstanding", optarg, 1, 1000000);
			break;
		case 'h':
			opt.hold = parse_number("--hold", optarg, 1, 1000000);
			break;
		case 't':
			opt.timeout = parse_number("--timeout", optarg, 1, INT_MAX);
			break;
		case 'u':
			opt.turns = optarg;
			break;
		case 'g':
			opt.linger = true;
			break;
		default:
			errx(EXIT_USAGE, "%s", usage);
		}
	}
}

static const struct transport *find_transport(const char *name)
{
	const struct transport *all[] = {
		&homa_transport, &libhoma_transport, &udp_transport,
		&tcp_transport, &tcp_level_transport, &tcp_edge_transport, NULL
	};

	for (int i = 0; all[i]; i++)
		if (!strcmp(name, all[i]->name))
			return all[i];
	errx(EXIT_USAGE, "unknown transport '%s'\n%s", name, usage);
}

int main(int argc, char **argv)
{
	const struct transport *transport;

	parse_options(argc, argv);
	if (argc - optind != 3)
		errx(EXIT_USAGE, "%s", usage);
	argv += optind;
	transport = find_transport(argv[1]);
	opt.server = resolve(argv[2], AF_UNSPEC, 4000);

	if ((opt.peers > 1 || opt.sources) && opt.server.sa.sa_family != AF_INET)
		errx(EXIT_USAGE, "--peers and --sources need IPv4");
	if (opt.sources && opt.source.sa.sa_family != AF_INET)
		errx(EXIT_USAGE, "--sources needs an IPv4 --source");
	if (transport != &homa_transport && (opt.sources || opt.outstanding > ECHO_MAX_BATCH))
		errx(EXIT_USAGE, "--sources, and --outstanding above %d, need homa",
		     ECHO_MAX_BATCH);
	if (transport != &homa_transport && opt.peers > 1 &&
	    (transport->run || opt.outstanding > 1))
		errx(EXIT_USAGE, "--peers needs homa, or tcp without --outstanding");

	if (!strcmp(argv[0], "serve"))
		transport->serve();
	else if (!strcmp(argv[0], "call"))
		call(transport);
	else
		errx(EXIT_USAGE, "%s", usage);
	return 0;
}

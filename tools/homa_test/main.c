// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An echo client and server that check every byte; see homa_test(1). */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "client.h"
#include "server.h"

#define DEFAULT_SIZES "1,50,1400,1500,10000,65536,65537,1000000"

static const char usage[] =
	"Usage: homa_test [OPTIONS]              try Homa over loopback\n"
	"       homa_test server [-p PORT] [-l BYTES] [-4|-6]\n"
	"       homa_test client HOST[:PORT] [OPTIONS]\n"
	"\n"
	"  -p, --port PORT       the server's port (4000)\n"
	"  -l, --limit BYTES     the longest request that the server takes (2G)\n"
	"  -s, --sizes LIST      message sizes (" DEFAULT_SIZES ")\n"
	"  -n, --count N         RPCs of each size (3)\n"
	"  -c, --concurrency N   RPCs in progress at once (1)\n"
	"  -t, --timeout S       longest wait for a response; 0: no limit (30)\n"
	"  -4, --ipv4, -6, --ipv6\n"
	"  -q, --quiet           print only errors\n"
	"  -h, --help\n";

static struct client_options options = {
	.sizes = DEFAULT_SIZES,
	.count = 3,
	.concurrency = 1,
	.timeout_s = 30,
};

static int family = AF_UNSPEC;
static uint16_t port = 4000;
static size_t limit = 2000000000;
static int server_fd;

static void parse_options(int argc, char **argv)
{
	static const struct option names[] = {
		{ "port", required_argument, NULL, 'p' },
		{ "limit", required_argument, NULL, 'l' },
		{ "sizes", required_argument, NULL, 's' },
		{ "count", required_argument, NULL, 'n' },
		{ "concurrency", required_argument, NULL, 'c' },
		{ "timeout", required_argument, NULL, 't' },
		{ "ipv4", no_argument, NULL, '4' },
		{ "ipv6", no_argument, NULL, '6' },
		{ "quiet", no_argument, NULL, 'q' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	int letter;

	while ((letter = getopt_long(argc, argv, "p:l:s:n:c:t:46qh", names, NULL)) != -1) {
		switch (letter) {
		case 'p':
			port = parse_number("--port", optarg, 1, UINT16_MAX);
			break;
		case 'l':
			limit = parse_number("--limit", optarg, HOMA_MAX_MESSAGE_LENGTH, MAX_SIZE);
			break;
		case 's':
			free(parse_sizes(optarg));
			options.sizes = optarg;
			break;
		case 'n':
			options.count = parse_number("--count", optarg, 1, 1000000000);
			break;
		case 'c':
			options.concurrency = parse_number("--concurrency", optarg, 1, 1000000);
			break;
		case 't':
			options.timeout_s = parse_number("--timeout", optarg, 0, 1000000);
			break;
		case '4':
			family = AF_INET;
			break;
		case '6':
			family = AF_INET6;
			break;
		case 'q':
			options.quiet = true;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		default:
			errx(EXIT_USAGE, "see 'homa_test --help'");
		}
	}
}

/* Unlike a flag, this cannot slip in just before the server blocks. */
static void stop_server(int signo)
{
	int saved_errno = errno;

	shutdown(server_fd, SHUT_RDWR);
	errno = saved_errno;
}

static int run_server(void)
{
	struct homa_socket *sock = NULL;
	struct server_totals totals;

	if (port >= HOMA_MIN_DEFAULT_PORT)
		errx(EXIT_USAGE, "a server's --port must be below %d",
		     HOMA_MIN_DEFAULT_PORT);
	/* An IPv6 socket serves both families, where the kernel has IPv6. */
	if (family == AF_UNSPEC)
		sock = homa_open(AF_INET6, port, 0);
	if (!sock)
		sock = open_socket(family == AF_UNSPEC ? AF_INET : family, port, 0);

	allow_requests_of(sock, limit);
	server_fd = homa_fd(sock);
	signal(SIGINT, stop_server);
	signal(SIGTERM, stop_server);
	if (!options.quiet)
		printf("listening on port %u\n", port);
	totals = serve(sock);
	if (!options.quiet)
		printf("%lu requests, %lu corrupt\n", totals.requests, totals.corrupt);
	homa_close(sock);
	return totals.corrupt ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void *server_thread(void *sock)
{
	serve(sock);
	return NULL;
}

/* The server keeps its automatic port, so that it collides with nobody. */
static void run_loopback(void)
{
	union homa_addr addr = resolve(family == AF_INET6 ? "::1" : "127.0.0.1", family, 0);
	struct homa_socket *sock = open_socket(addr.sa.sa_family, 0, 0);
	socklen_t length = sizeof(addr);
	union homa_addr local;
	pthread_t thread;
	int on = 1;

	if (setsockopt(homa_fd(sock), IPPROTO_HOMA, SO_HOMA_SERVER, &on, sizeof(on)) ||
	    getsockname(homa_fd(sock), &local.sa, &length))
		err(EXIT_FAILURE, "cannot set up the server");
	allow_requests_of(sock, longest_size(options.sizes));
	errno = pthread_create(&thread, NULL, server_thread, sock);
	if (errno)
		err(EXIT_FAILURE, "cannot start the server");

	addr_set_port(&addr, addr_port(&local));
	run_client(&addr, &options);
	shutdown(homa_fd(sock), SHUT_RDWR);
	pthread_join(thread, NULL);
	homa_close(sock);
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	parse_options(argc, argv);
	argc -= optind;
	argv += optind;

	if (!argc) {
		run_loopback();
	} else if (!strcmp(argv[0], "server")) {
		if (argc > 1)
			errx(EXIT_USAGE, "unexpected argument '%s'", argv[1]);
		return run_server();
	} else if (!strcmp(argv[0], "client")) {
		union homa_addr server;

		if (argc != 2)
			errx(EXIT_USAGE, "client takes one HOST");
		server = resolve(argv[1], family, port);
		run_client(&server, &options);
	} else {
		errx(EXIT_USAGE, "unknown command '%s'; see 'homa_test --help'", argv[0]);
	}
	return EXIT_SUCCESS;
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The stress test's supervisor. Each round builds two hosts, starts a worker in
 * each, does them some harm, and takes everything down again. Rounds go on for
 * HOMA_STRESS_SECONDS, and until every kind of harm has been done.
 */
#include <sys/syscall.h>

#include "exchange.h"
#include "packet.h"
#include "stress.h"

#define SUITE "stress"

#define STEP_MS		300
#define STEP_CALLS	60
#define KMEMLEAK	"/sys/kernel/debug/kmemleak"

static struct host hosts[STRESS_NODES];
static pid_t workers[STRESS_NODES];
static struct tally *tally;
static bool can_fail;
static u64 dice;

static void start_worker(int i)
{
	long before = tally->workers;
	u64 seed = random_next(&dice);

	host_enter(&hosts[i]);
	workers[i] = OK(fork());
	if (!workers[i]) {
		for (int n = 0; n < STRESS_NODES; n++)
			host_destroy(&hosts[n]);
		stress_worker(seed, tally);
	}
	WAIT_FOR(tally->workers > before);
}

static void kill_worker(int i)
{
	int status;

	OK(kill(workers[i], SIGKILL));
	OK(waitpid(workers[i], &status, 0));
	CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static long count_calls(void)
{
	long calls = 0;

	for (int i = 0; i < STRESS_ACTIONS; i++)
		calls += tally->actions[i];
	return calls;
}

/* Even on a slow machine, the workers get something done. */
static void step(void)
{
	long target = count_calls() + STEP_CALLS;

	alarm(CASE_SECONDS);
	sleep_ms(STEP_MS + random_below(&dice, STEP_MS));
	while (count_calls() < target)
		sleep_ms(STEP_MS);
}

static void set_failure(const char *name, const char *value)
{
	static const char *const allocators[] = { "failslab", "fail_page_alloc" };
	char path[96];

	for (size_t i = 0; i < ARRAY_SIZE(allocators); i++) {
		snprintf(path, sizeof(path), "/sys/kernel/debug/%s/%s", allocators[i], name);
		OK(write_file(path, value));
	}
}

static void stop_failing(void)
{
	set_failure("probability", "0");
}

/* The task filter spares interrupts, and only sleeping allocations need it. */
static void fail_allocations(bool sleeping)
{
	const char *times = "/sys/kernel/debug/failslab/times";

	if (!can_fail)
		return;
	set_failure("task-filter", sleeping ? "Y" : "N");
	set_failure("ignore-gfp-wait", sleeping ? "N" : "Y");
	set_failure("times", "1000000");
	set_failure("probability", "5");
	step();
	WAIT_FOR(read_number(times, "") < 1000000 - 20);
	stop_failing();
}

static void fail_sleeping_allocations(int i)
{
	fail_allocations(true);
}

static void fail_atomic_allocations(int i)
{
	fail_allocations(false);
}

static void replace_worker(int i)
{
	kill_worker(i);
	start_worker(i);
}

static void flap_link(int i)
{
	set_link("wire", false);
	step();
	set_link("wire", true);
}

static void change_mtu(int i)
{
	set_mtu("wire", 1280 + random_below(&dice, 220));
	step();
	set_mtu("wire", 1500);
}

static void replace_link(int i)
{
	shell("exec ip link delete wire");
	host_join(&hosts[0], &hosts[1]);
}

static void impair_link(int i)
{
	shell("exec tc qdisc replace dev wire root netem delay 2ms 2ms loss 5 duplicate 5");
}

/* Packets then wait in the queue, and complete long after they were sent. */
static void slow_link(int i)
{
	shell("exec tc qdisc replace dev wire root tbf rate 5mbit burst 3000 limit 100000");
}

static void change_settings(int i)
{
	set_sysctl("udp_port", get_sysctl("udp_port") ? 0 : UDP_PORT);
	set_sysctl("link_mbps", random_below(&dice, 2) * 20);
	set_sysctl("max_gso_size", random_below(&dice, 2) * 5000);
	set_sysctl("window", random_below(&dice, 2) * 10000);
	set_sysctl("unsched_bytes", random_below(&dice, 2) * 3000);
	set_sysctl("num_priorities", 1 + random_below(&dice, 8));
	set_sysctl("poll_usecs", random_below(&dice, 2) * 50);
}

static void refuse_unload(int i)
{
	int fd = OK(socket(AF_INET, SOCK_DGRAM, IPPROTO_HOMA));

	CHECK_ERRNO(syscall(SYS_delete_module, "homa", O_NONBLOCK), EWOULDBLOCK);
	close(fd);
}

static void (*const harms[])(int i) = {
	impair_link, fail_sleeping_allocations, replace_worker, change_settings,
	fail_atomic_allocations, flap_link, slow_link, change_mtu, refuse_unload, replace_link,
};

static void reload(void)
{
	int fd = OK(open(getenv("HOMA_KO") ?: "homa.ko", O_RDONLY));

	/* Packets in queues may hold on to their sockets for a moment. */
	WAIT_FOR(!syscall(SYS_delete_module, "homa", O_NONBLOCK));
	OK(syscall(SYS_finit_module, fd, "", 0));
	close(fd);
}

static void check_host_works(void)
{
	struct endpoint client = open_client(AF_INET), server = open_server(AF_INET, 5000);

	set_sysctl("timeout_ticks", PATIENCE_MS);
	request(&client, address_of(AF_INET, LOOPBACK, 5000), 100000, 1);
	take(&server, 100000, 1);
	close_endpoint(&client);
	close_endpoint(&server);
}

/* A raw socket does not keep the module loaded. */
static __noreturn void send_for_ever(void)
{
	struct header h = { 1, SERVER_PORT, .type = DATA, .id = 2, .data.length = 100 };
	int fd = OK(socket(AF_INET, SOCK_RAW, IPPROTO_HOMA));
	union address to = address_of(AF_INET, 1, 0);

	for (;; sleep_ms(1))
		sendto(fd, (u8 *)&h, DATA_HEADER + 100, MSG_DONTWAIT, &to.any, sizeof(to));
}

/* The module goes while its namespaces and links remain, and packets arrive. */
static void end_by_unloading(void)
{
	for (int i = 0; i < STRESS_NODES; i++)
		kill_worker(i);
	for (int i = 0; i < STRESS_NODES; i++) {
		host_enter(&hosts[i]);
		check_host_works();
		WAIT_FOR(!live_rpcs() && !pinned_pages());
	}
	workers[1] = OK(fork());
	if (!workers[1])
		send_for_ever();
	reload();
	kill_worker(1);
	for (int i = 0; i < STRESS_NODES; i++)
		host_destroy(&hosts[i]);
}

/* One namespace, and with it the link, goes while the other is still sending. */
static void end_by_deleting(void)
{
	host_enter(&hosts[1]);
	host_destroy(&hosts[0]);
	kill_worker(0);
	step();
	kill_worker(1);
	WAIT_FOR(!live_rpcs() && !pinned_pages());
	host_destroy(&hosts[1]);
}

static void run_round(int round)
{
	const int half = ARRAY_SIZE(harms) / 2;
	bool udp = random_below(&dice, 2);

	for (int i = 0; i < STRESS_NODES; i++) {
		hosts[i] = host_bare(1 + i);
		set_sysctl("udp_port", udp ? UDP_PORT : 0);
		set_sysctl("timeout_ticks", 4000);
	}
	host_join(&hosts[0], &hosts[1]);
	for (int i = 0; i < STRESS_NODES; i++)
		start_worker(i);
	for (int n = 0; n < half; n++) {
		int i = random_below(&dice, STRESS_NODES);

		step();
		host_enter(&hosts[i]);
		/* The first two rounds go through the list. */
		harms[round < 2 ? round * half + n : (int)random_below(&dice, 2 * half)](i);
	}
	do
		step();
	while (round && !stress_complete(tally));
	if (round % 2)
		end_by_unloading();
	else
		end_by_deleting();
}

static void check_no_leak(void)
{
	char *report;

	/* It reports only objects that are five seconds old and seen twice. */
	OK(write_file(KMEMLEAK, "scan"));
	sleep_ms(5000);
	OK(write_file(KMEMLEAK, "scan"));
	report = read_file(KMEMLEAK);
	if (*report) {
		fputs(report, stderr);
		FAIL("kmemleak found leaks");
	}
	free(report);
}

TEST_ALONE(nothing_breaks_or_leaks_under_abuse)
{
	bool scanning = !access(KMEMLEAK, F_OK) && write_file(KMEMLEAK, "scan=off") >= 0;
	long end = now_ms() + 1000 * env_number("HOMA_STRESS_SECONDS", 0);
	int round;

	tally = map_memory(NULL, sizeof(*tally), WRITABLE, MAP_SHARED);
	CHECK(tally != MAP_FAILED);
	dice = random_start(0);
	can_fail = !access("/sys/kernel/debug/failslab", F_OK);
	if (can_fail) {
		OK(write_file("/sys/kernel/debug/fail_page_alloc/min-order", "0"));
		set_failure("verbose", "0");
	}
	for (round = 0; round < 2 || now_ms() < end; round++) {
		run_round(round);
		fprintf(stderr, "round %d: %ld messages so far\n", round, tally->messages);
	}
	note("%d rounds, %s failed allocations, %s kmemleak", round,
	     can_fail ? "with" : "without", scanning ? "with" : "without");
	stress_report(tally);

	/* The kernel warns of any RPC or peer that outlives the module. */
	alarm(10 * CASE_SECONDS);
	host_bare(1);
	reload();
	if (scanning)
		check_no_leak();
}

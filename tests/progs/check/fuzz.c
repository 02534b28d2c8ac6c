// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fuzz.h"

#define STEPS_PER_ECHO	100

static u64 dice;

u32 roll(u32 limit)
{
	return random_below(&dice, limit);
}

u64 awkward_number(void)
{
	static const u64 edges[] = {
		0, 8, 16, 88, 1400, 4096, HOMA_BPAGE_SIZE, HOMA_MAX_MESSAGE_LENGTH, POOL_BYTES,
		1ULL << 31, 1ULL << 32, 1ULL << 63,
	};

	if (!roll(4))
		return random_next(&dice) >> roll(64);
	return edges[roll(ARRAY_SIZE(edges))] + roll(3) - 1;
}

static void check_log_is_quiet(int log)
{
	char record[1024];
	ssize_t size;

	while ((size = read(log, record, sizeof(record) - 1)) > 0) {
		record[size] = '\0';
		if (strcasestr(record, "homa"))
			FAIL("the module logged: %s", record);
	}
}

void fuzz(int family, void (*step)(void))
{
	int log = OK(open("/dev/kmsg", O_RDONLY | O_NONBLOCK));
	long steps = env_number("HOMA_FUZZ_STEPS", 5000);
	struct endpoint client = open_client(family);

	OK(lseek(log, 0, SEEK_END));
	dice = random_start(variant);
	for (long i = 1; i <= steps; i++) {
		step();
		if (i % STEPS_PER_ECHO)
			continue;
		alarm(CASE_SECONDS);
		echo(&client, address_of(family, LOOPBACK, SERVER_PORT), 1 + roll(20000));
	}
	close_endpoint(&client);
	check_log_is_quiet(log);
	close(log);
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The send budget, in front of devices that report their completions in different ways. */
#include "homa/policy/budget.h"
#include "homa/policy/srpt.h"
#include "seeded.h"

#define MSS		1424
#define US		NSEC_PER_USEC
#define RING		4096
#define STALL_PERIOD	(10000 * US)
#define STALL		(300 * US)

struct device {
	u32 mbps;
	u32 tick;		/* completions come at multiples of this */
	u32 lag;		/* and at least this long after the wire is done */
	bool stalls;
	u32 quantum;
	u32 lulls;		/* one burst in this many is followed by 20 us of no demand */

	/* What it should achieve */
	u32 least_percent;
	u32 most_queued;	/* ns, for 99% of the bursts */

	u32 message;		/* the other ring takes over after this many bytes */
};

struct burst {
	u64 report_at;
	u32 bytes, issued;
};

struct ring {
	struct burst bursts[RING];
	u32 head, tail;
};

struct nic {
	struct ring rings[2];
	u64 wire_free_at;
	u32 issued, retired;
	struct homa_completions completions;
};

/* Returns the burst's time on the wire. The second ring's ticks fall between the first's. */
static u64 transmit(struct nic *nic, const struct device *device, u32 bytes, u64 now)
{
	u32 second = device->message ? nic->issued / device->message % 2 : 0;
	u64 time = div_u64(bytes * 8000ULL, device->mbps), report_at, phase;
	struct ring *ring = &nic->rings[second];

	nic->wire_free_at = max(nic->wire_free_at, now) + time;
	report_at = nic->wire_free_at + device->lag + device->tick - 1 - second * device->tick / 2;
	report_at = div_u64(report_at, device->tick) * device->tick + second * device->tick / 2;
	phase = report_at - div_u64(report_at, STALL_PERIOD) * STALL_PERIOD;
	if (device->stalls && phase < STALL)
		report_at += STALL - phase;
	nic->issued += bytes;
	nic->completions.in_flight += bytes;
	ring->bursts[ring->tail++ % RING] = (struct burst) { report_at, bytes, nic->issued };
	return time;
}

/* Returns when the ring's next report will come. */
static u64 report(struct nic *nic, struct ring *ring, u64 now)
{
	for (; ring->head != ring->tail; ring->head++) {
		struct burst *burst = &ring->bursts[ring->head % RING];

		if (burst->report_at > now)
			return burst->report_at;
		nic->completions.in_flight -= burst->bytes;
		if ((s32)(burst->issued - nic->retired) > 0) {
			nic->retired = burst->issued;
			nic->completions.latest = max(nic->completions.latest, burst->report_at);
		}
	}
	return U64_MAX;
}

/* The second half of the run is judged, leaving out the time in which there was no demand. */
static void drive(struct kunit *test, const struct device *device, struct nic *nic)
{
	u64 end = max_t(u64, 6 * STALL_PERIOD, div_u64(4000ULL * MSS * 8000, device->mbps));
	struct homa_demand demand = { 1000000, MSS, device->quantum };
	u64 now = 1, busy = 0, lulls = 0, wake, next, other, queued;
	struct rnd_state rnd = seeded(device->mbps);
	struct homa_budget budget = {};
	u32 bytes, bursts = 0, late = 0;

	while (now < end) {
		next = report(nic, &nic->rings[0], now);
		other = report(nic, &nic->rings[1], now);
		nic->completions.queued = nic->issued - nic->retired;
		/* The queue matters to short messages, so we act as if there were some. */
		budget.calm = 0;
		bytes = homa_budget_burst(&budget, &nic->completions, &demand, now, &wake);
		if (!bytes) {
			now = min3(next, other, wake ?: U64_MAX);
			continue;
		}
		queued = nic->wire_free_at - min(nic->wire_free_at, now);
		busy += transmit(nic, device, bytes, now);
		homa_budget_sent(&budget, bytes, now);
		bursts++;
		late += queued > device->most_queued;
		if (device->lulls && !below(&rnd, device->lulls)) {
			now += 20 * US;
			lulls += 20 * US;
		}
		if (now < end / 2)
			busy = 0, lulls = 0, bursts = 0, late = 0;
	}
	KUNIT_EXPECT_GE_MSG(test, 100 * (busy + lulls), end / 2 * device->least_percent,
			    "%u Mbit/s, tick %u", device->mbps, device->tick);
	KUNIT_EXPECT_LE_MSG(test, late, bursts / 100,
			    "%u Mbit/s, tick %u", device->mbps, device->tick);
}

static void any_link_stays_full_with_a_short_queue(struct kunit *test)
{
	static const struct device devices[] = {
		/* Mbit/s, tick, lag, stalls, quantum, lulls; percent, queue; message */
		{ 10, 1, 0, false, 64 * US, 0, 99, 1200 * US },
		{ 1000, 50 * US, 0, false, 64 * US, 0, 97, 50 * US },
		{ 25000, 1, 0, false, 100, 0, 99, US / 2 },
		{ 25000, 32 * US, 0, true, 100, 0, 97, 15 * US },
		{ 25000, 32 * US, 0, true, 100, 50, 95, 15 * US },
		{ 25000, 1, 5 * US, false, 64 * US, 0, 97, 20 * US },
		{ 25000, 256 * US, 5 * US, false, 64 * US, 0, 95, 50 * US },
		{ 100000, 32 * US, 0, true, 100, 0, 97, 10 * US },
		{ 100000, 32 * US, 2 * US, true, 64 * US, 50, 95, 20 * US },
		{ 400000, 32 * US, 0, true, 64 * US, 0, 95, 10 * US },
		{ 25000, 32 * US, 0, true, 100, 0, 95, 20 * US, 200000 },
		{ 100000, 64 * US, 2 * US, false, 64 * US, 0, 90, 20 * US, 1000000 },
	};
	struct nic *nic = kunit_kzalloc(test, sizeof(*nic), GFP_KERNEL);
	int i;

	KUNIT_ASSERT_NOT_NULL(test, nic);
	for (i = 0; i < ARRAY_SIZE(devices); i++) {
		memset(nic, 0, sizeof(*nic));
		drive(test, &devices[i], nic);
	}
}

static u32 burst_for(struct homa_budget *budget, u32 in_flight, u32 remaining)
{
	struct homa_completions completions = { .in_flight = in_flight, .queued = in_flight };
	struct homa_demand demand = { remaining, MSS };
	u64 wake;

	return homa_budget_burst(budget, &completions, &demand, 0, &wake);
}

static bool has_room(struct homa_budget *budget, u32 in_flight)
{
	return burst_for(budget, in_flight, 1000000);
}

static void a_message_that_fits_the_budget_is_one_burst(struct kunit *test)
{
	struct homa_budget budget = {};

	KUNIT_EXPECT_EQ(test, burst_for(&budget, 0, 2 * MSS), 2 * MSS);
	KUNIT_EXPECT_EQ(test, burst_for(&budget, 0, 3 * MSS), MSS);
	KUNIT_EXPECT_EQ(test, burst_for(&budget, MSS, 2 * MSS), MSS);
}

/* Completions come at once here, as behind a veth. */
static void a_fixed_rate_is_kept(struct kunit *test)
{
	struct homa_demand demand = { 1000000, MSS, 64 * US, 125000 };
	struct homa_completions completions = {};
	struct homa_budget budget = {};
	u64 now = 1, wake;
	u32 bytes, sent = 0;

	while (now < 100 * NSEC_PER_MSEC) {
		bytes = homa_budget_burst(&budget, &completions, &demand, now, &wake);
		homa_budget_sent(&budget, bytes, now);
		sent += bytes;
		completions.latest = now + 1;
		now = bytes ? now + 2 : wake;
	}
	KUNIT_EXPECT_LE(test, abs((s32)sent - 12500000), 4 * MSS);
}

/* A token bucket passes the first packet at once, and then one in 12 ms. */
static void a_quick_start_does_not_fill_a_slow_link(struct kunit *test)
{
	struct homa_demand demand = { 1000000, MSS, 64 * US };
	struct homa_completions completions = {};
	struct homa_budget budget = {};
	u64 now = 1, wake;
	u32 bytes;
	int i;

	for (i = 0; i < 20; i++) {
		while ((bytes = homa_budget_burst(&budget, &completions, &demand, now, &wake))) {
			homa_budget_sent(&budget, bytes, now);
			completions.in_flight += bytes;
			completions.queued += bytes;
		}
		KUNIT_EXPECT_LE(test, completions.queued, (i < 10 ? 5 : 2) * MSS);
		now += i ? 12000 * US : US;
		completions.in_flight -= MSS;
		completions.queued -= MSS;
		completions.latest = now;
	}
}

#define STALL_NS (HOMA_STALL_MS * NSEC_PER_MSEC)

static void stuck_packets_can_be_written_off(struct kunit *test)
{
	struct homa_budget budget = {};

	KUNIT_EXPECT_FALSE(test, has_room(&budget, 2 * MSS));
	homa_budget_write_off(&budget, 2 * MSS, STALL_NS - 1);
	KUNIT_EXPECT_FALSE(test, has_room(&budget, 2 * MSS));
	homa_budget_write_off(&budget, 2 * MSS, STALL_NS);
	KUNIT_EXPECT_TRUE(test, has_room(&budget, 2 * MSS));
	KUNIT_EXPECT_FALSE(test, has_room(&budget, 4 * MSS));
}

static void bursts_yield_to_lone_packets_for_a_while(struct kunit *test)
{
	struct homa_budget budget = {};
	int packets = 0;

	KUNIT_EXPECT_FALSE(test, has_room(&budget, 2 * MSS));
	while (packets < 1000 && homa_budget_yield(&budget, MSS))
		packets++;
	KUNIT_EXPECT_EQ(test, packets, HOMA_OLDEST_SHARE);

	/* A slow link is not stuck while it sends those. */
	homa_budget_write_off(&budget, 2 * MSS, 10 * STALL_NS);
	KUNIT_EXPECT_FALSE(test, has_room(&budget, 2 * MSS));
	KUNIT_EXPECT_TRUE(test, has_room(&budget, MSS));
	KUNIT_EXPECT_FALSE(test, has_room(&budget, homa_budget_yield(&budget, MSS)));
}

static void bursts_grow_until_a_short_message_comes(struct kunit *test)
{
	struct homa_demand demand = { 1000000, MSS, 8 * US, 3125000 };
	struct homa_budget budget = { .limit = 1000000 / 8 };
	struct homa_completions idle = {};
	u32 bytes, i;
	u64 wake;

	KUNIT_EXPECT_LE(test, homa_budget_burst(&budget, &idle, &demand, 1, &wake), 5 * MSS);
	for (i = 0; i < 200; i++)
		bytes = homa_budget_burst(&budget, &idle, &demand, 1, &wake);
	KUNIT_EXPECT_GE(test, bytes, 17 * MSS);
	homa_budget_yield(&budget, 100);
	homa_budget_burst(&budget, &idle, &demand, 1, &wake);
	KUNIT_EXPECT_LE(test, homa_budget_burst(&budget, &idle, &demand, 1, &wake), 5 * MSS);
}

static struct kunit_case budget_cases[] = {
	KUNIT_CASE(bursts_grow_until_a_short_message_comes),
	KUNIT_CASE(any_link_stays_full_with_a_short_queue),
	KUNIT_CASE(a_message_that_fits_the_budget_is_one_burst),
	KUNIT_CASE(a_fixed_rate_is_kept),
	KUNIT_CASE(a_quick_start_does_not_fill_a_slow_link),
	KUNIT_CASE(stuck_packets_can_be_written_off),
	KUNIT_CASE(bursts_yield_to_lone_packets_for_a_while),
	{}
};

static struct kunit_suite budget_suite = { .name = "budget", .test_cases = budget_cases };

kunit_test_suite(budget_suite);

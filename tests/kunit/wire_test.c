// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "homa/policy/wire.h"
#include "seeded.h"

/* Laid out by hand from the protocol's tables, as a plain peer sends it. */
static const u8 plain_data[60] = {
	0x80, 0x01, 0x0f, 0xa0, 0, 0, 0x05, 0x90, 0, 0, 0, 0x10, 0xe0, 0x06, 0, 0,
	0x12, 0x34, 0xb9, 0x7d, 0, 0, 0, 0, 0, 0, 0, 42,
	0, 0, 0x27, 0x10, 0, 0, 0x13, 0x88, 0, 0, 0, 0, 0, 0, 0, 40, 0x0f, 0xa1,
	0, 3, 0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff,
};

static void decodes_plain_data(struct kunit *test)
{
	struct homa_packet pkt;

	KUNIT_ASSERT_EQ(test, homa_wire_decode(&pkt, plain_data, 60), 0);
	KUNIT_EXPECT_FALSE(test, pkt.extended);
	KUNIT_EXPECT_EQ(test, pkt.sport, 32769);
	KUNIT_EXPECT_EQ(test, pkt.dport, 4000);
	KUNIT_EXPECT_EQ(test, pkt.id, 42);
	KUNIT_EXPECT_EQ(test, pkt.offset, 1424);
	KUNIT_EXPECT_EQ(test, pkt.length, 4);
	KUNIT_EXPECT_EQ(test, pkt.message_length, 10000);
	KUNIT_EXPECT_EQ(test, pkt.incoming, 5000);
	KUNIT_EXPECT_EQ(test, pkt.num_acks, 1);
	KUNIT_EXPECT_EQ(test, pkt.acks[0].id, 40);
	KUNIT_EXPECT_EQ(test, pkt.acks[0].port, 4001);
	KUNIT_EXPECT_EQ(test, pkt.cutoff_version, 3);
}

static void refuses_bad_data(struct kunit *test)
{
	static const struct {
		const char *name;
		unsigned int at, value, length;
	} cases[] = {
		{ "no payload", 0, 0x80, 56 },
		{ "truncated", 0, 0x80, 55 },
		{ "unknown type", 11, 0x1a, 60 },
		{ "id 0", 27, 0, 60 },
		{ "too long", 29, 0x10, 60 },
		{ "past its end", 30, 0x05, 60 },
		{ "offset that wraps", 55, 0xfe, 60 },
	};
	struct homa_packet pkt;
	u8 bytes[60];
	int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		memcpy(bytes, plain_data, sizeof(bytes));
		bytes[cases[i].at] = cases[i].value;
		KUNIT_EXPECT_EQ_MSG(test,
				    homa_wire_decode(&pkt, bytes, cases[i].length),
				    -EINVAL, "%s", cases[i].name);
	}
}

static void encodes_every_byte(struct kunit *test)
{
	static const u8 lengths[] = { 56, 33, 37, 28, 28, 62, 28, 28, 80, 32 };
	struct homa_packet pkt = { .id = 2, .message_length = 1 }, back;
	u8 zeros[81], ones[81];
	int i;

	for (i = 0; i < ARRAY_SIZE(lengths); i++) {
		pkt.type = HOMA_DATA + i;
		memset(zeros, 0, sizeof(zeros));
		memset(ones, 0xff, sizeof(ones));
		homa_wire_encode(zeros, &pkt);
		homa_wire_encode(ones, &pkt);
		KUNIT_EXPECT_MEMEQ(test, zeros, ones, lengths[i]);
		KUNIT_EXPECT_EQ(test, ones[lengths[i]], 0xff);
		KUNIT_EXPECT_NE(test, homa_wire_decode(&back, ones, lengths[i] - 2), 0);
		KUNIT_EXPECT_EQ(test, homa_wire_decode(&back, ones, lengths[i] + 1), 0);
		KUNIT_EXPECT_TRUE(test, back.extended);
	}
}

static void limits_round_up_a_little(struct kunit *test)
{
	struct homa_packet pkt = { .type = HOMA_DATA, .id = 2, .message_length = 1 };
	struct homa_packet back;
	u8 bytes[57];
	u32 limit;

	for (limit = 9; limit <= HOMA_WIRE_MAX_MESSAGE; limit += limit / 64 + 1) {
		pkt.unsched_limit = limit;
		homa_wire_encode(bytes, &pkt);
		KUNIT_ASSERT_EQ(test, homa_wire_decode(&back, bytes, 57), 0);
		KUNIT_ASSERT_GE(test, back.unsched_limit, limit);
		KUNIT_ASSERT_LE(test, back.unsched_limit, limit + limit / 8);
	}
}

static void random_control_is_in_range(struct kunit *test)
{
	struct rnd_state rnd = seeded(1);
	struct homa_packet pkt;
	u8 bytes[80];
	int i;

	for (i = 0; i < 2000; i++) {
		prandom_bytes_state(&rnd, bytes, sizeof(bytes));
		bytes[11] = HOMA_GRANT + below(&rnd, 8);
		KUNIT_ASSERT_EQ(test, homa_wire_decode(&pkt, bytes, 80), 0);
		KUNIT_ASSERT_LT(test, pkt.priority, HOMA_PRIORITIES);
		KUNIT_ASSERT_LE(test, pkt.num_acks, HOMA_ACK_SLOTS);
	}
}

static void large_offsets_survive_the_wire(struct kunit *test)
{
	struct rnd_state rnd = seeded(1);
	struct homa_packet pkt, back;
	u8 bytes[HOMA_MAX_HEADER];
	u64 offset;
	int i;

	for (i = 0; i < 2000; i++) {
		/* These lie around multiples of 4 GiB, where the low half wraps. */
		offset = ((u64)(1 + below(&rnd, 0xfffe)) << 32) - 2 + below(&rnd, 4);
		pkt = (struct homa_packet) { .type = HOMA_DATA, .id = 2, .offset = offset };
		pkt.message_length = offset + 1 + prandom_u32_state(&rnd);
		homa_wire_encode(bytes, &pkt);
		KUNIT_ASSERT_EQ(test, homa_wire_decode(&back, bytes, 57), 0);
		KUNIT_ASSERT_EQ(test, back.offset, offset);
		KUNIT_ASSERT_EQ(test, back.message_length, pkt.message_length);

		pkt = (struct homa_packet) { .id = 3, .offset = offset };
		pkt.type = i % 2 ? HOMA_RESEND : HOMA_GRANT;
		pkt.progress = offset - HOMA_MAX_LEAD + below(&rnd, 2 * HOMA_MAX_LEAD);
		pkt.identity = i % 4 == 1;
		homa_wire_encode(bytes, &pkt);
		KUNIT_ASSERT_EQ(test, homa_wire_decode(&back, bytes, homa_wire_length(&pkt)), 0);
		KUNIT_ASSERT_EQ(test, back.offset, offset);
		KUNIT_ASSERT_EQ(test, back.progress, pkt.progress);
	}
}

static struct kunit_case wire_cases[] = {
	KUNIT_CASE(large_offsets_survive_the_wire),
	KUNIT_CASE(decodes_plain_data),
	KUNIT_CASE(refuses_bad_data),
	KUNIT_CASE(encodes_every_byte),
	KUNIT_CASE(limits_round_up_a_little),
	KUNIT_CASE(random_control_is_in_range),
	{}
};

static struct kunit_suite wire_suite = { .name = "wire", .test_cases = wire_cases };

kunit_test_suite(wire_suite);

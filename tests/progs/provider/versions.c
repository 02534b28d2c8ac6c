// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The bytes on the wire, and peers that speak another version. */
#include "pair.h"

#define OLD_HEADER	56
#define OLD_REPLY	8

/* A version 1 receiver reads only the first 8 bytes, and refuses with those of its own. */
static void old_receiver(bool request, char *head, size_t *length)
{
	if (request) {
		head[1] = 99;
		return;
	}
	memcpy(head, "\1\0\1\0\0\0\0\0", OLD_REPLY);
	*length = OLD_REPLY;
}

static void sending_to_version_1(void)
{
	open_pair();
	sim.mangle = old_receiver;
	send_flagged(&a, 1, 10, FI_TRANSMIT_COMPLETE);
	settle();
	expect_completion(&a, 1, EPROTO);
	CHECK(times_printed("127.0.0.1:2 speaks version 1"));
	close_all();

	/* A job whose first send completes at once must fail all the same. */
	open_pair();
	sim.mangle = old_receiver;
	receive_tag(&a, 2);
	CHECK_EQ(fi_tinject(a.ep, "", 1, 0, 1), 0);
	settle();
	expect_completion(&a, 2, EPROTO);
	close_all();

	open_pair();
	sim.mangle = old_receiver;
	CHECK_EQ(fi_read(a.ep, space, LONG, NULL, 0, 0, 0, (void *)1), 0);
	settle();
	expect_completion(&a, 1, EPROTO);
	close_all();
}

static int old_refusals;

static void old_sender(bool request, char *head, size_t *length)
{
	if (request) {
		head[0] = 1;
		*length -= sizeof(struct header) - OLD_HEADER;
		return;
	}
	CHECK(*length >= OLD_REPLY && !memcmp(head, "\2\0\1", 3));
	old_refusals++;
}

static void receiving_from_version_1(void)
{
	open_pair();
	sim.mangle = old_sender;
	receive_tag(&b, 1);
	for (int i = 1; i <= 2; i++) {
		send_flagged(&a, 1, i == 1 ? 0 : 1000, FI_TRANSMIT_COMPLETE);
		settle();
		expect_completion(&a, 1, EPROTO);
		CHECK(old_refusals >= i);
	}
	CHECK_EQ(times_printed("127.0.0.1:1 speaks version 1"), 1);
	CHECK(!space[0]);
	close_all();
}

static void next_version(bool request, char *head, size_t *length)
{
	head[0]++;
}

static void meeting_version_3(void)
{
	open_pair();
	sim.mangle = next_version;
	receive_tag(&b, 1);
	send_tag(&a, 1, LONG);
	settle();
	expect_completion(&a, 1, EPROTO);
	CHECK(times_printed("127.0.0.1:1 speaks version 3"));
	CHECK(times_printed("127.0.0.1:2 speaks version 3"));
	CHECK(!space[0]);
	close_all();
}

static struct capture {
	unsigned char head[HOMA_HEAD_BYTES];
	size_t length;
} last_request, last_reply;

static void capture(bool request, char *head, size_t *length)
{
	struct capture *last = request ? &last_request : &last_reply;

	memcpy(last->head, head, sizeof(last->head));
	last->length = *length;
}

/* Bytes 8 to 15 are random in a request, and a reply's credit. */
static void expect_bytes(const struct capture *captured, const char *expected, size_t length)
{
	CHECK_EQ(captured->length, length);
	for (size_t i = 0; i < length; i++)
		if (i / 8 != 1 && captured->head[i] != expected[i])
			FAIL("byte %zu is %d, not %d", i, captured->head[i], expected[i]);
}

static void layout(void)
{
	static const char message[] = {
		2, 1, 0, 3, [23] = 1, [31] = 1, [39] = 2, [46] = 3, 4, [55] = 5, [72] = 'h', 'i',
	};
	static const char atomic[] = {
		2, 8, 0, 0x30, [23] = 2, [31] = 2, [39] = 2, [47] = 9, [63] = 6, [65] = 12,
		[67] = 1, [72] = 'n', 'w', 'o', 'l',
	};
	static const char reply[] = { 2, [24] = 'o', 'l' };
	char memory[] = "......old", old[2];
	struct fid_mr *region;
	uint64_t credit;

	open_pair();
	region = node_expose(&b, memory, sizeof(memory), ALL_RIGHTS, 9);
	exchange(1, 10);
	sim.mangle = capture;
	CHECK_EQ(fi_tinjectdata(a.ep, "hi", 2, 5, 0, 0x304), 0);
	progress(&b);
	progress(&a);
	expect_bytes(&last_request, message, sizeof(message));
	expect_bytes(&last_reply, reply, 24);
	memcpy(&credit, last_reply.head + 8, sizeof(credit));
	CHECK_IN(be64toh(credit), 128 << 10, 2 * MB);

	CHECK_EQ(fi_compare_atomic(a.ep, "nw", 2, NULL, "ol", NULL, old, NULL, 0, 6, 9, FI_UINT8,
				   FI_CSWAP, old), 0);
	progress(&b);
	expect_bytes(&last_request, atomic, sizeof(atomic));
	expect_bytes(&last_reply, reply, sizeof(reply));
	CHECK_EQ(fi_close(&region->fid), 0);
	close_all();
}

const struct test_case version_cases[] = {
	{ "sending to version 1 fails, and says why", sending_to_version_1 },
	{ "version 1 is refused in a way that it understands", receiving_from_version_1 },
	{ "both ends name a later version", meeting_version_3 },
	{ "version 2 is as documented", layout },
	{}
};

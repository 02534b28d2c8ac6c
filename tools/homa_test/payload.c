// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <string.h>
#include <sys/param.h>

#include "cli.h"
#include "payload.h"

/* Fills @words with the part of the payload that starts at word @first. */
static void generate(uint32_t *words, size_t first, size_t bytes,
		     const struct payload_header *header)
{
	uint32_t base = header->seed + first - 2;

	for (size_t i = 0; i < (bytes + 3) / 4; i++)
		words[i] = base + i;
	if (!first && bytes >= PAYLOAD_MIN_HEADER) {
		words[0] = header->length;
		words[1] = header->reply_length;
	}
}

void payload_fill(uint32_t *words, size_t length, const struct payload_header *header)
{
	generate(words, 0, length, header);
}

/* The bytes from @start, which is a multiple of HOMA_BPAGE_SIZE, up to the next one. */
static const uint8_t *bytes_at(const struct homa_msg *msg, const void *place, size_t start)
{
	if (msg->iovcnt > 1)
		return msg->iov[start / HOMA_BPAGE_SIZE].iov_base;
	return (const uint8_t *)(msg->kind == HOMA_PLACED ? place : msg->iov[0].iov_base) + start;
}

bool payload_check(const struct homa_msg *msg, const void *place, size_t length,
		   const struct payload_header *header)
{
	const char *kind = homa_is_request(msg) ? "request" : "response";
	uint32_t words[HOMA_BPAGE_SIZE / 4];
	const uint8_t *want = (uint8_t *)words;
	char peer[ADDR_TEXT_SIZE];

	if (homa_length(msg) != length) {
		warnx("%s from %s has %zu bytes, not %zu", kind,
		      addr_text(&msg->peer, peer), homa_length(msg), length);
		return false;
	}
	for (size_t start = 0; start < length; start += HOMA_BPAGE_SIZE) {
		size_t bytes = MIN(length - start, HOMA_BPAGE_SIZE), at = 0;
		const uint8_t *got = bytes_at(msg, place, start);

		generate(words, start / 4, bytes, header);
		if (!memcmp(got, want, bytes))
			continue;
		while (got[at] == want[at])
			at++;
		warnx("%s from %s is corrupt: byte %zu of %zu is 0x%02x, not 0x%02x",
		      kind, addr_text(&msg->peer, peer), start + at, length,
		      got[at], want[at]);
		return false;
	}
	return true;
}

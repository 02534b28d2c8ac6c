// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <string.h>

#include "cli.h"
#include "payload.h"

/* Fills @words with the part of the payload that starts at word @first. */
static void generate(uint32_t *words, uint32_t first, uint32_t bytes,
		     const struct payload_header *header)
{
	for (uint32_t i = 0; i < (bytes + 3) / 4; i++)
		words[i] = header->seed + first + i - 2;
	if (!first && header->length >= PAYLOAD_MIN_HEADER) {
		words[0] = header->length;
		words[1] = header->reply_length;
	}
}

void payload_fill(uint32_t *words, const struct payload_header *header)
{
	generate(words, 0, header->length, header);
}

bool payload_check(const struct homa_msg *msg,
		   const struct payload_header *header)
{
	const char *kind = homa_is_request(msg) ? "request" : "response";
	uint32_t words[HOMA_BPAGE_SIZE / 4];
	const uint8_t *want = (uint8_t *)words;
	char peer[ADDR_TEXT_SIZE];

	if (msg->length != header->length) {
		warnx("%s from %s has %u bytes, not %u", kind,
		      addr_text(&msg->peer, peer), msg->length, header->length);
		return false;
	}
	for (int i = 0; i < msg->iovcnt; i++) {
		const uint8_t *got = msg->iov[i].iov_base;
		uint32_t start = i * HOMA_BPAGE_SIZE, at = 0;

		generate(words, start / 4, msg->iov[i].iov_len, header);
		if (!memcmp(got, want, msg->iov[i].iov_len))
			continue;
		while (got[at] == want[at])
			at++;
		warnx("%s from %s is corrupt: byte %u of %u is 0x%02x, not 0x%02x",
		      kind, addr_text(&msg->peer, peer), start + at, msg->length,
		      got[at], want[at]);
		return false;
	}
	return true;
}

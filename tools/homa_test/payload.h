/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The contents of a test message. */
#ifndef HOMA_TEST_PAYLOAD_H
#define HOMA_TEST_PAYLOAD_H

#include <stdbool.h>
#include <homa.h>

/*
 * A request starts so, in host order, and goes on with the words seed + 1,
 * seed + 2, ... PlatformLab/HomaModule's test programs do the same. The lengths
 * are modulo 4 GiB, and if they are equal the whole request is echoed.
 */
struct payload_header {
	uint32_t length;
	uint32_t reply_length;	/* the reply is this much of the request */
	uint32_t seed;
};

/* The requests below this size cannot hold a reply length, and are echoed. */
#define PAYLOAD_MIN_HEADER	offsetof(struct payload_header, seed)

/* @words has room for @length bytes, rounded up. */
void payload_fill(uint32_t *words, size_t length, const struct payload_header *header);

/*
 * Returns whether @msg is the payload of @length bytes that @header describes, or
 * says why not. @place is the buffer that was named for it, if any.
 */
bool payload_check(const struct homa_msg *msg, const void *place, size_t length,
		   const struct payload_header *header);

#endif

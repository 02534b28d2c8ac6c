/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One very long call, and short ones between the same two sockets. */
#ifndef TENSOR_H
#define TENSOR_H

#include <stdlib.h>

#include "base.h"
#include "homa.h"

#define SHORT_BYTES	100

enum command {
	ECHO,
	PREPARE,	/* make room for a tensor of @value bytes */
	VERIFY,		/* the reply's @value is how many of its words are right */
};

/* Every message but the tensor is one of these. */
union order {
	struct {
		uint64_t command, value;
	};
	char bytes[SHORT_BYTES];
};

struct options {
	size_t length;		/* a multiple of 8 */
	bool zerocopy;
};

/* No two are alike, and none is 0. */
static inline uint64_t tensor_word(size_t index)
{
	return (index + 1) * 0x9e3779b97f4a7c15;
}

/* All zeros, with every page in memory */
uint64_t *resident_buffer(size_t length);

void run_client(const struct options *options);

#endif

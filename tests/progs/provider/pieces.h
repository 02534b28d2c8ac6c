/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Buffers whose pieces are allocations, so that the sanitizer sees any overrun or late use. */
#ifndef PIECES_H
#define PIECES_H

#include <stddef.h>
#include <sys/uio.h>

#define PIECES	4

struct pieces {
	struct iovec iov[PIECES];
	size_t count;
	size_t length;
};

/* Cuts at random multiples of @unit. Without @content, the bytes are 0. */
void pieces_allocate(struct pieces *pieces, size_t length, size_t count, size_t unit,
		     const void *content);
void pieces_free(struct pieces *pieces);

/* They must start with @length bytes of @content, and the rest must be 0. */
void pieces_check(const struct pieces *pieces, const void *content, size_t length);

#endif /* PIECES_H */

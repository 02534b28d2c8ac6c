// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <sys/param.h>

#include "host.h"
#include "pieces.h"

void pieces_allocate(struct pieces *pieces, size_t length, size_t count, size_t unit,
		     const void *content)
{
	pieces->length = length;
	pieces->count = count;
	for (size_t i = 0; i < count; i++) {
		size_t bytes = i == count - 1 ? length : below(length / unit + 1) * unit;
		void *piece = content ? malloc(bytes) : calloc(1, bytes);

		CHECK(piece);
		if (content)
			memcpy(piece, (const char *)content + pieces->length - length, bytes);
		pieces->iov[i] = (struct iovec) { piece, bytes };
		length -= bytes;
	}
}

void pieces_free(struct pieces *pieces)
{
	while (pieces->count)
		free(pieces->iov[--pieces->count].iov_base);
}

void pieces_check(const struct pieces *pieces, const void *content, size_t length)
{
	const char *expected = content;

	for (size_t i = 0; i < pieces->count; i++) {
		const char *piece = pieces->iov[i].iov_base;
		size_t bytes = MIN(pieces->iov[i].iov_len, length);
		size_t rest = pieces->iov[i].iov_len - bytes;

		CHECK(!memcmp(piece, expected, bytes));
		piece += bytes;
		CHECK(!rest || (!*piece && !memcmp(piece, piece + 1, rest - 1)));
		expected += bytes;
		length -= bytes;
	}
}

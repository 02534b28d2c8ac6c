/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_BUFFER_H
#define PROVIDER_BUFFER_H

#include "homa.h"

#define IOV_LIMIT	4

/* Memory in a few pieces, which belongs to somebody else. */
struct buffer {
	struct iovec iov[IOV_LIMIT];
	int count;
	size_t length;
};

static inline struct buffer buffer_of(void *bytes, size_t length)
{
	return (struct buffer) { { { bytes, length } }, 1, length };
}

int buffer_init(struct buffer *buffer, const struct iovec *iov, size_t count);
struct buffer buffer_slice(const struct buffer *buffer, size_t offset, size_t length);
struct buffer buffer_of_msg(const struct homa_msg *msg, size_t skip);
void buffer_copy(const struct buffer *to, const struct buffer *from);
void buffer_flatten(void *to, const struct buffer *from);
int buffer_prepend(struct iovec *iov, void *head, size_t size, const struct buffer *buffer);

#endif /* PROVIDER_BUFFER_H */

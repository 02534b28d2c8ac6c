/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_BUFFER_H
#define PROVIDER_BUFFER_H

#include "homa.h"

#define IOV_LIMIT	4

/* Memory that belongs to the application. */
struct buffer {
	struct iovec iov[IOV_LIMIT];
	int count;
	size_t length;
};

int buffer_init(struct buffer *buffer, const struct iovec *iov, size_t count);
int buffer_slice(const struct buffer *buffer, size_t offset, size_t length,
		 struct iovec *slice);
void buffer_fill(const struct buffer *buffer, size_t offset, size_t length,
		 const struct homa_msg *msg, size_t skip);
void buffer_write(const struct buffer *buffer, const char *from, size_t length);

#endif /* PROVIDER_BUFFER_H */

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Copies to and from application memory, which may be in several pieces. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "buffer.h"

int buffer_init(struct buffer *buffer, const struct iovec *iov, size_t count)
{
	if (count > IOV_LIMIT)
		return EINVAL;
	buffer->count = count;
	buffer->length = 0;
	for (size_t i = 0; i < count; i++) {
		if (iov[i].iov_len > SSIZE_MAX - buffer->length)
			return EMSGSIZE;
		buffer->iov[i] = iov[i];
		buffer->length += iov[i].iov_len;
	}
	return 0;
}

/* Describes a range in at most IOV_LIMIT pieces, and returns how many. */
int buffer_slice(const struct buffer *buffer, size_t offset, size_t length,
		 struct iovec *slice)
{
	int count = 0;

	for (int i = 0; i < buffer->count && length; i++) {
		const struct iovec *piece = &buffer->iov[i];

		if (offset >= piece->iov_len) {
			offset -= piece->iov_len;
			continue;
		}
		slice[count].iov_base = (char *)piece->iov_base + offset;
		slice[count].iov_len = MIN(piece->iov_len - offset, length);
		length -= slice[count++].iov_len;
		offset = 0;
	}
	return count;
}

/* Fills a range from what follows the first @skip bytes of @msg. */
void buffer_fill(const struct buffer *buffer, size_t offset, size_t length,
		 const struct homa_msg *msg, size_t skip)
{
	struct iovec slice[IOV_LIMIT];
	int count = buffer_slice(buffer, offset, length, slice);

	for (int i = 0; i < count; i++)
		skip += homa_copy(msg, skip, slice[i].iov_base, slice[i].iov_len);
}

void buffer_write(const struct buffer *buffer, const char *from, size_t length)
{
	struct iovec slice[IOV_LIMIT];
	int count = buffer_slice(buffer, 0, length, slice);

	for (int i = 0; i < count; i++) {
		memcpy(slice[i].iov_base, from, slice[i].iov_len);
		from += slice[i].iov_len;
	}
}

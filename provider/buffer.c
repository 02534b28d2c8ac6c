// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Copies to and from memory that may be in several pieces. */
#include <errno.h>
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
		buffer->iov[i] = iov[i];
		if (__builtin_add_overflow(buffer->length, iov[i].iov_len, &buffer->length))
			return EMSGSIZE;
	}
	return 0;
}

/* Describes as much of a range as @buffer has, with no empty piece. */
struct buffer buffer_slice(const struct buffer *buffer, size_t offset, size_t length)
{
	struct buffer slice = {};

	for (int i = 0; i < buffer->count && slice.length < length; i++) {
		const struct iovec *piece = &buffer->iov[i];

		if (offset >= piece->iov_len) {
			offset -= piece->iov_len;
			continue;
		}
		/* A region may be all of memory, and then it starts at NULL. */
		slice.iov[slice.count] = (struct iovec) {
			(void *)((uintptr_t)piece->iov_base + offset),
			MIN(piece->iov_len - offset, length - slice.length),
		};
		slice.length += slice.iov[slice.count++].iov_len;
		offset = 0;
	}
	return slice;
}

/* Describes what follows the first @skip bytes of a short message in the pool. */
struct buffer buffer_of_msg(const struct homa_msg *msg, size_t skip)
{
	struct buffer whole = {};

	buffer_init(&whole, msg->iov, MIN(msg->iovcnt, IOV_LIMIT));
	return buffer_slice(&whole, skip, SIZE_MAX);
}

/* Copies as many bytes as the shorter one has. */
void buffer_copy(const struct buffer *to, const struct buffer *from)
{
	size_t done = 0;

	for (int i = 0; i < to->count; i++) {
		struct buffer slice = buffer_slice(from, done, to->iov[i].iov_len);

		buffer_flatten(to->iov[i].iov_base, &slice);
		done += slice.length;
	}
}

void buffer_flatten(void *to, const struct buffer *from)
{
	for (int i = 0; i < from->count; i++)
		if (from->iov[i].iov_len)
			to = mempcpy(to, from->iov[i].iov_base, from->iov[i].iov_len);
}

/* Fills @iov with @head and then @buffer, which may be NULL. Returns at most 1 + IOV_LIMIT. */
int buffer_prepend(struct iovec *iov, void *head, size_t size, const struct buffer *buffer)
{
	int count = 1;

	iov[0] = (struct iovec) { head, size };
	for (int i = 0; buffer && i < buffer->count; i++)
		if (buffer->iov[i].iov_len)
			iov[count++] = buffer->iov[i];
	return count;
}

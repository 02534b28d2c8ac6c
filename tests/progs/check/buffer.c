// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "buffer.h"

#define GAP	37

static struct buffer *divide(u8 *bytes, size_t length, int count)
{
	struct buffer *buffer = malloc(sizeof(*buffer) + count * sizeof(struct iovec));
	u64 dice = random_start(length);

	CHECK(buffer && bytes != MAP_FAILED);
	*buffer = (struct buffer){ bytes, length + count * GAP, length, -1, count };
	for (int i = 0; i < count; i++) {
		size_t size = random_below(&dice, 2 * length / (count - i) + 1);

		if (i == count - 1)
			size = length;
		else if (!random_below(&dice, 4))
			size = MIN(size, (size_t)i % 3);
		buffer->parts[i] = (struct iovec){ bytes, size };
		bytes += size + GAP;
		length -= size;
	}
	return buffer;
}

struct buffer *buffer_create(size_t length, int count, int sharing)
{
	return divide(map_memory(NULL, length + count * GAP, WRITABLE, sharing | MAP_NORESERVE),
		      length, count);
}

struct buffer *buffer_in_file(size_t length)
{
	int file = OK(memfd_create("buffer", MFD_ALLOW_SEALING));
	struct buffer *buffer;

	OK(ftruncate(file, length + GAP));
	buffer = divide(mmap(NULL, length + GAP, WRITABLE, MAP_SHARED, file, 0), length, 1);
	buffer->file = file;
	return buffer;
}

void buffer_free(struct buffer *buffer)
{
	munmap(buffer->bytes, buffer->mapped);
	if (buffer->file >= 0)
		close(buffer->file);
	free(buffer);
}

struct buffer *blank(size_t length)
{
	return buffer_create(length, 1, MAP_PRIVATE);
}

struct buffer *woven(size_t length, u32 tag)
{
	struct buffer *buffer = blank(length);

	buffer_weave(buffer, tag);
	return buffer;
}

void buffer_weave(struct buffer *buffer, u32 tag)
{
	size_t offset = 0;

	for (int i = 0; i < buffer->count; offset += buffer->parts[i++].iov_len)
		weave(buffer->parts[i].iov_base, offset, buffer->parts[i].iov_len, tag);
}

void buffer_set(struct buffer *buffer, u8 value)
{
	memset(buffer->bytes, value, buffer->mapped);
}

static size_t zero_bytes(const u8 *bytes, size_t count)
{
	static const u8 zeros[4096];
	size_t done = 0, same = sizeof(zeros);

	for (; done < count && same == sizeof(zeros); done += same) {
		struct iovec part = { (u8 *)bytes + done, MIN(sizeof(zeros), count - done) };

		same = matching_bytes(&part, 1, zeros);
	}
	return done;
}

void buffer_check(const struct buffer *buffer, size_t length, u32 tag)
{
	size_t offset = 0;

	for (int i = 0; i < buffer->count; i++) {
		const u8 *part = buffer->parts[i].iov_base;
		size_t used = MIN(buffer->parts[i].iov_len, length - offset);
		size_t spare = buffer->parts[i].iov_len - used + GAP;
		size_t right = woven_bytes(part, offset, used, tag);

		if (right < used)
			FAIL("message %u of %zu bytes is wrong at byte %zu", tag, length,
			     offset + right);
		CHECK_EQ(zero_bytes(part + used, spare), spare);
		offset += used;
	}
	CHECK_EQ(offset, length);
}

void buffer_check_partial(const struct buffer *buffer, u32 tag)
{
	for (size_t at = 0, step; at < buffer->length; at += step) {
		step = woven_bytes(buffer->bytes + at, at, buffer->length - at, tag) ?:
		       zero_bytes(buffer->bytes + at, buffer->length - at);
		if (!step)
			FAIL("the fragment of message %u is wrong at byte %zu", tag, at);
	}
}

/* A file cannot be sealed while its pages have any reference but its own. */
bool buffer_is_held(struct buffer *buffer)
{
	CHECK(map_memory(buffer->bytes, buffer->mapped, PROT_NONE, MAP_PRIVATE | MAP_FIXED) !=
	      MAP_FAILED);
	if (!fcntl(buffer->file, F_ADD_SEALS, F_SEAL_WRITE))
		return false;
	CHECK_EQ(errno, EBUSY);
	return true;
}

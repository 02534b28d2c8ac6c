/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Memory for a message of any length, in parts with unused bytes between them. */
#ifndef BUFFER_H
#define BUFFER_H

#include <sys/uio.h>

#include "check.h"

#define MAX_PARTS	1024

struct buffer {
	u8 *bytes;	/* the mapping, at whose start the first part lies */
	size_t mapped, length;
	int file;	/* or -1 */
	int count;
	struct iovec parts[];
};

/* All zeros. Of several parts, some are empty and some tiny. @sharing is for mmap(). */
struct buffer *buffer_create(size_t length, int count, int sharing);
struct buffer *buffer_in_file(size_t length);
void buffer_free(struct buffer *buffer);

/* Private, and in one part */
struct buffer *blank(size_t length);
struct buffer *woven(size_t length, u32 tag);

void buffer_weave(struct buffer *buffer, u32 tag);
void buffer_set(struct buffer *buffer, u8 value);

/* It holds @length bytes of message @tag, and no other byte was written. */
void buffer_check(const struct buffer *buffer, size_t length, u32 tag);

/* In a buffer of one part, each byte is that of message @tag, or was not written. */
void buffer_check_partial(const struct buffer *buffer, u32 tag);

/* Unmaps a buffer in a file, and asks the file whether anyone holds its pages. */
bool buffer_is_held(struct buffer *buffer);

#endif

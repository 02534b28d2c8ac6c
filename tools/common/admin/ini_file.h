/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reads the operator's INI files, strictly, and stops at the first fault. */
#ifndef HOMA_TOOLS_INI_FILE_H
#define HOMA_TOOLS_INI_FILE_H

#include <stdbool.h>

struct ini_file {
	const char *path;	/* "-" is the standard input */
	void (*section)(struct ini_file *file, const char *name);
	void (*key)(struct ini_file *file, const char *key, const char *value);
	void *data;

	long line;
	char fault[1024];	/* with the path and the line */
};

/* Returns false if there was a fault. */
bool ini_file_read(struct ini_file *file);

const char *ini_file_name(const struct ini_file *file);

/* Blames the present line, unless there has been a fault already. */
void ini_file_fail(struct ini_file *file, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif /* HOMA_TOOLS_INI_FILE_H */

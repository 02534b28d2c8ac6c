/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Rows that must outlast a program, in a versioned file that only its owner can read. */
#ifndef HOMA_TOOLS_STATE_FILE_H
#define HOMA_TOOLS_STATE_FILE_H

#include <stdbool.h>
#include <json.h>

/* Returns a new array, which is empty if there is no file. Otherwise warns, and returns NULL. */
struct json_object *load_rows(const char *path);

/* Replaces the file whole or not at all. Sets errno if it fails. */
bool save_rows(const char *path, json_object *rows);

/* Makes the folders that lead to @path. Any failure shows when that is used. */
void make_folders(const char *path);

#endif /* HOMA_TOOLS_STATE_FILE_H */

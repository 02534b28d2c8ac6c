/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Whatever homactl learns is a JSON value from the start. Tables and checks
 * read those values, so they cannot disagree with -j.
 */
#ifndef HOMA_TOOLS_ROWS_H
#define HOMA_TOOLS_ROWS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <json.h>

#define for_each_row(row, rows)						\
	for (size_t row##_n = 0; ((row) = row_at(rows, row##_n)); row##_n++)

#define CELL_SIZE	128

struct column {
	const char *title;
	const char *key;
	/* Fills the cell of a row that has @key. NULL shows the value as it is. */
	void (*format)(char *cell, json_object *row);
};

/* To these, NULL or anything else that is not an array has no rows. */
size_t count_rows(json_object *rows);
json_object *row_at(json_object *rows, size_t index);

/* If the row lacks @key, these return 0, NULL or false. */
json_object *get(json_object *row, const char *key);
bool text_is(json_object *row, const char *key, const char *text);
uint64_t get_number(json_object *row, const char *key);
const char *get_text(json_object *row, const char *key);

void set_number(json_object *row, const char *key, uint64_t value);
void set_text(json_object *row, const char *key, const char *text);
json_object *add_row(json_object *rows);
json_object *add_list(json_object *row, const char *key);

/* Sets @key to the text that @write makes of the row. */
void set_cell(json_object *row, const char *key, void (*write)(FILE *, json_object *));

/* Returns a new object, which maps each value of @key to the last row that has it. */
json_object *index_rows(json_object *rows, const char *key);

/* Users choose many names, so this keeps control characters from root's terminal. */
char *make_printable(char *text);

/* Replaces each byte that is not part of valid UTF-8, which JSON and Prometheus demand. */
char *make_utf8(char *text);

char *format_time(char *cell, double ns);
void print_json(json_object *value);

/* Rows that name their namespace get a first column for it. */
void print_table(json_object *rows, const struct column *columns, int count);

#endif /* HOMA_TOOLS_ROWS_H */

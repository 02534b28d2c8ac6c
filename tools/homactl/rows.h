/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Whatever homactl learns is a JSON value from the start. Tables and checks
 * read those values, so they cannot disagree with -j.
 */
#ifndef HOMACTL_ROWS_H
#define HOMACTL_ROWS_H

#include <stdint.h>
#include <json.h>

#define for_each_row(row, rows)						\
	for (size_t i_ = 0; ((row) = json_object_array_get_idx(rows, i_)); i_++)

#define CELL_SIZE	128

struct column {
	const char *title;
	const char *key;
	/* Fills the cell of a row that has @key. NULL shows the value as it is. */
	void (*format)(char *cell, json_object *row);
};

/* If the row lacks @key, these return 0 and NULL. */
uint64_t get_number(json_object *row, const char *key);
const char *get_text(json_object *row, const char *key);

void set_number(json_object *row, const char *key, uint64_t value);
void set_text(json_object *row, const char *key, const char *text);
json_object *add_row(json_object *rows);
void print_json(json_object *value);
void print_table(json_object *rows, const struct column *columns, int count);

#endif /* HOMACTL_ROWS_H */

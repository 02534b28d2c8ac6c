// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A row is a JSON object. An array of them prints as JSON or as a table. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rows.h"

uint64_t get_number(json_object *row, const char *key)
{
	return json_object_get_uint64(json_object_object_get(row, key));
}

const char *get_text(json_object *row, const char *key)
{
	return json_object_get_string(json_object_object_get(row, key));
}

void set_number(json_object *row, const char *key, uint64_t value)
{
	json_object_object_add(row, key, json_object_new_uint64(value));
}

void set_text(json_object *row, const char *key, const char *text)
{
	json_object_object_add(row, key, json_object_new_string(text));
}

json_object *add_row(json_object *rows)
{
	json_object *row = json_object_new_object();

	if (!rows || !row || json_object_array_add(rows, row))
		errx(EXIT_FAILURE, "out of memory");
	return row;
}

void print_json(json_object *value)
{
	puts(json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE));
}

/* If @row is NULL, the cell gets the column's title. */
static char *fill_cell(char *cell, json_object *row, const struct column *column)
{
	const char *text = row ? get_text(row, column->key) : column->title;

	if (row && text && column->format)
		column->format(cell, row);
	else
		snprintf(cell, CELL_SIZE, "%s", text ? text : "-");
	return cell;
}

static void print_line(json_object *row, const struct column *columns,
		       int count, const int *widths)
{
	char cell[CELL_SIZE];

	for (int i = 0; i < count - 1; i++)
		printf("%-*s  ", widths[i], fill_cell(cell, row, &columns[i]));
	puts(fill_cell(cell, row, &columns[count - 1]));
}

void print_table(json_object *rows, const struct column *columns, int count)
{
	char cell[CELL_SIZE];
	json_object *row;
	int widths[count];

	for (int i = 0; i < count; i++) {
		widths[i] = strlen(columns[i].title);
		for_each_row(row, rows) {
			int width = strlen(fill_cell(cell, row, &columns[i]));

			if (width > widths[i])
				widths[i] = width;
		}
	}
	print_line(NULL, columns, count, widths);
	for_each_row(row, rows)
		print_line(row, columns, count, widths);
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A row is a JSON object. An array of them prints as JSON or as a table. */
#include <ctype.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rows.h"

size_t count_rows(json_object *rows)
{
	return json_object_is_type(rows, json_type_array) ? json_object_array_length(rows) : 0;
}

json_object *row_at(json_object *rows, size_t index)
{
	return index < count_rows(rows) ? json_object_array_get_idx(rows, index) : NULL;
}

json_object *get(json_object *row, const char *key)
{
	return json_object_object_get(row, key);
}

bool text_is(json_object *row, const char *key, const char *text)
{
	return text && get(row, key) && !strcmp(get_text(row, key), text);
}

uint64_t get_number(json_object *row, const char *key)
{
	return json_object_get_uint64(get(row, key));
}

const char *get_text(json_object *row, const char *key)
{
	return json_object_get_string(get(row, key));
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

json_object *add_list(json_object *row, const char *key)
{
	json_object *list = json_object_new_array();

	if (!list || json_object_object_add(row, key, list))
		errx(EXIT_FAILURE, "out of memory");
	return list;
}

void set_cell(json_object *row, const char *key, void (*write)(FILE *, json_object *))
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (out)
		write(out, row);
	if (!out || fclose(out))
		errx(EXIT_FAILURE, "out of memory");
	set_text(row, key, make_printable(text));
	free(text);
}

json_object *index_rows(json_object *rows, const char *key)
{
	json_object *index = json_object_new_object(), *row;

	for_each_row(row, rows)
		json_object_object_add(index, get_text(row, key) ?: "", json_object_get(row));
	return index;
}

char *make_printable(char *text)
{
	for (char *c = text; *c; c++)
		if (!isprint((unsigned char)*c))
			*c = '?';
	return text;
}

/* Returns the length of the character that starts @text, or 0 if that is not UTF-8. */
static int utf8_length(const unsigned char *text)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	int length = *text < 0xc0 ? 0 : *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : *text < 0xf8 ? 4 : 0;
	uint32_t code = *text & 0x7f >> length;

	if (*text < 0x80)
		return 1;
	for (int i = 1; i < length; i++) {
		if (text[i] >> 6 != 2)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return length;
}

char *make_utf8(char *text)
{
	for (unsigned char *c = (unsigned char *)text; *c; c += utf8_length(c))
		if (!utf8_length(c))
			*c = '?';
	return text;
}

char *format_time(char *cell, double ns)
{
	if (ns < 1e6)
		snprintf(cell, CELL_SIZE, "%.1fus", ns / 1e3);
	else if (ns < 1e9)
		snprintf(cell, CELL_SIZE, "%.1fms", ns / 1e6);
	else
		snprintf(cell, CELL_SIZE, "%.1fs", ns / 1e9);
	return cell;
}

void print_json(json_object *value)
{
	puts(json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE));
}

/* Returns the text, which may be in @cell. If @row is NULL, that is the column's title. */
static const char *fill_cell(char *cell, json_object *row, const struct column *column)
{
	const char *text = row ? get_text(row, column->key) : column->title;

	if (!row || !text || !column->format)
		return text ?: "-";
	column->format(cell, row);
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

static void print_columns(json_object *rows, const struct column *columns, int count)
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

void print_table(json_object *rows, const struct column *columns, int count)
{
	struct column all[count + 1];

	all[0] = (struct column) { "Namespace", "netns", NULL };
	memcpy(all + 1, columns, count * sizeof(*columns));
	if (get(row_at(rows, 0), "netns"))
		print_columns(rows, all, count + 1);
	else
		print_columns(rows, columns, count);
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Prometheus's text format, version 0.0.4. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "exposition.h"
#include "rows.h"

/* Maps each family's name to an array of its lines. */
static struct json_object *families;

static void write_labels(FILE *line, json_object *labels)
{
	json_object_iter label;
	char separator = '{';

	json_object_object_foreachC(labels, label) {
		fprintf(line, "%c%s=\"", separator, label.key);
		for (const char *c = json_object_get_string(label.val); *c; c++) {
			if (*c == '"' || *c == '\\' || *c == '\n')
				fputc('\\', line);
			fputc(*c == '\n' ? 'n' : *c, line);
		}
		fputc('"', line);
		separator = ',';
	}
	if (separator == ',')
		fputc('}', line);
}

void expose(const struct family *family, const char *suffix, json_object *labels, double value)
{
	char *text;
	size_t size;
	FILE *line = open_memstream(&text, &size);

	if (!families)
		families = json_object_new_object();
	if (!line || !families)
		errx(EXIT_FAILURE, "out of memory");
	if (!get(families, family->name)) {
		json_object_object_add(families, family->name, json_object_new_array());
		fprintf(line, "# HELP %s %s\n# TYPE %s %s\n",
			family->name, family->help, family->name, family->type);
	}
	fprintf(line, "%s%s", family->name, suffix);
	write_labels(line, labels);
	fprintf(line, " %.15g", value);
	if (fclose(line))
		errx(EXIT_FAILURE, "out of memory");
	json_object_array_add(get(families, family->name), json_object_new_string(text));
	free(text);
}

void print_exposition(void)
{
	json_object_iter family;
	json_object *line;

	if (!families)
		return;
	json_object_object_foreachC(families, family)
		for_each_row(line, family.val)
			puts(json_object_get_string(line));
	json_object_put(families);
	families = NULL;
}

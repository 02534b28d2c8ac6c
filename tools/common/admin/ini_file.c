// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * inih parses the file, but gets its lines from us, because left alone it would lose text
 * in silence. It splits a line that outgrows its buffer, ends one at a NUL, joins an
 * indented one to the last key, cuts a section's name at 49 bytes, ignores what follows
 * that name, and reports neither an empty section nor a repeated one.
 */
#include <ctype.h>
#include <dlfcn.h>
#include <ini.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "ini_file.h"
#include "rows.h"

#define LINE_SIZE	4096
#define BLANKS		" \t"
#define BOM		"\xef\xbb\xbf"

struct reader {
	struct ini_file *file;
	FILE *stream;
	bool expects_key;	/* inih has a line that should give one */
};

const char *ini_file_name(const struct ini_file *file)
{
	return strcmp(file->path, "-") ? file->path : "(standard input)";
}

void ini_file_fail(struct ini_file *file, const char *format, ...)
{
	char text[sizeof(file->fault) / 2];
	va_list args;

	if (*file->fault)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	snprintf(file->fault, sizeof(file->fault), "%s:%ld: %s", ini_file_name(file), file->line,
		 make_printable(text));
}

static void fail_to_read(struct ini_file *file)
{
	snprintf(file->fault, sizeof(file->fault), "cannot read %s: %m", ini_file_name(file));
}

/* Reads a line without its ending, and returns false at the end of the file or at a fault. */
static bool read_line(struct reader *reader, char *line, int size)
{
	struct ini_file *file = reader->file;
	int length = 0, c;

	file->line++;
	while ((c = getc(reader->stream)) != EOF && c != '\n') {
		if (length == size - 1) {
			ini_file_fail(file, "the line is longer than %d bytes", size - 1);
			return false;
		}
		line[length++] = c;
	}
	if (ferror(reader->stream))
		fail_to_read(file);
	if (length && line[length - 1] == '\r')
		length--;
	line[length] = '\0';
	for (int i = 0; i < length; i++)
		if (iscntrl((unsigned char)line[i]) && line[i] != '\t')
			ini_file_fail(file, "the line has the control character 0x%02x; "
				      "save the file as UTF-8, with LF or CRLF", line[i]);
	return !*file->fault && (length || c != EOF);
}

/* Drops the indent and any comment. After text, inih itself would take only ';' for one. */
static void trim(char *line)
{
	char *start = line + (strncmp(line, BOM, strlen(BOM)) ? 0 : strlen(BOM));

	start += strspn(start, BLANKS);
	memmove(line, start, strlen(start) + 1);
	for (char *c = line; (c = strpbrk(c, "#;")); c++) {
		if (c == line || isblank((unsigned char)c[-1])) {
			*c = '\0';
			break;
		}
	}
}

static void start_section(struct ini_file *file, const char *heading)
{
	const char *name = heading + 1 + strspn(heading + 1, BLANKS), *end = strchr(name, ']');

	if (!end || end[1 + strspn(end + 1, BLANKS)]) {
		ini_file_fail(file, "expected [NAME] alone on the line");
		return;
	}
	while (end > name && isblank((unsigned char)end[-1]))
		end--;
	file->section(file, strndupa(name, end - name));
}

static char *next_line(char *line, int size, void *data)
{
	struct reader *reader = data;

	/* inih reads on after a fault, and a later one must not be reported first. */
	if (reader->expects_key || *reader->file->fault || !read_line(reader, line, size - 1))
		return NULL;
	trim(line);
	if (*line == '[')
		start_section(reader->file, line);
	else
		reader->expects_key = *line;
	return line;
}

static int take_key(void *data, const char *section, const char *key, const char *value)
{
	struct reader *reader = data;

	reader->file->key(reader->file, key, value ?: "");
	reader->expects_key = false;
	return 1;
}

/* Debian's inih lets a program choose its buffer's size. Others keep what they were built with. */
static void enlarge_lines(void)
{
	int *size = dlsym(RTLD_DEFAULT, "ini_max_line");

	if (size)
		*size = LINE_SIZE;
}

bool ini_file_read(struct ini_file *file)
{
	struct reader reader = { file, strcmp(file->path, "-") ? fopen(file->path, "re") : stdin,
				 false };
	int result;

	if (!reader.stream) {
		fail_to_read(file);
		return false;
	}
	enlarge_lines();
	result = ini_parse_stream(next_line, &reader, take_key, &reader);
	if (result < 0)
		ini_file_fail(file, "out of memory");
	if (result || reader.expects_key)
		ini_file_fail(file, "expected [NAME] or KEY = VALUE");
	fclose(reader.stream);
	return !*file->fault;
}

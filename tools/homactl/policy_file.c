// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * inih parses the file, but gets its lines from us, because left alone it would lose text
 * in silence. It splits a line that outgrows its buffer, ends one at a NUL, joins an
 * indented one to the last key, cuts a section's name at 49 bytes, ignores what follows
 * that name, and reports neither an empty section nor a repeated one.
 */
#include <ctype.h>
#include <dlfcn.h>
#include <err.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "policy.h"
#include "policy_file.h"

#define LINE_SIZE	4096
#define BLANKS		" \t"
#define BOM		"\xef\xbb\xbf"

struct reader {
	const char *path;
	FILE *file;
	struct policy *policy;
	long line;
	bool expects_key;	/* inih has a line that should give one */
};

/* Reads a line without its ending, and returns false at the end of the file. */
static bool read_line(struct reader *reader, char *line, int size)
{
	int length = 0, c;

	policy_at_line(reader->policy, ++reader->line);
	while ((c = getc(reader->file)) != EOF && c != '\n') {
		if (length == size - 1)
			policy_fail(reader->policy, "the line is longer than %d bytes", size - 1);
		line[length++] = c;
	}
	if (ferror(reader->file))
		err(EXIT_FAILURE, "cannot read %s", reader->path);
	if (length && line[length - 1] == '\r')
		length--;
	line[length] = '\0';
	for (int i = 0; i < length; i++)
		if (iscntrl((unsigned char)line[i]) && line[i] != '\t')
			policy_fail(reader->policy, "the line has the control character 0x%02x; "
				    "save the file as UTF-8, with LF or CRLF", line[i]);
	return length || c != EOF;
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

static void start_section(struct reader *reader, const char *heading)
{
	const char *name = heading + 1 + strspn(heading + 1, BLANKS), *end = strchr(name, ']');

	if (!end || end[1 + strspn(end + 1, BLANKS)])
		policy_fail(reader->policy, "expected [NAME] alone on the line");
	while (end > name && isblank((unsigned char)end[-1]))
		end--;
	policy_add_tenant(reader->policy, strndupa(name, end - name));
}

static char *next_line(char *line, int size, void *data)
{
	struct reader *reader = data;

	/* inih reads on after a fault, and a later one must not be reported first. */
	if (reader->expects_key || !read_line(reader, line, size - 1))
		return NULL;
	trim(line);
	if (*line == '[')
		start_section(reader, line);
	else
		reader->expects_key = *line;
	return line;
}

static int take_key(void *data, const char *section, const char *key, const char *value)
{
	struct reader *reader = data;

	policy_set(reader->policy, key, value ?: "");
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

struct policy *read_policy(const char *path)
{
	bool piped = !strcmp(path, "-");
	struct reader reader = { .path = piped ? "(standard input)" : path };
	int result;

	reader.file = piped ? stdin : fopen(path, "re");
	if (!reader.file)
		err(EXIT_FAILURE, "cannot read %s", path);
	reader.policy = policy_new(reader.path);
	enlarge_lines();
	result = ini_parse_stream(next_line, &reader, take_key, &reader);
	if (result < 0)
		errx(EXIT_FAILURE, "out of memory");
	if (result || reader.expects_key)
		policy_fail(reader.policy, "expected [NAME] or KEY = VALUE");
	fclose(reader.file);
	return reader.policy;
}

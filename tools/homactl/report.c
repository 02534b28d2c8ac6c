// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Collects the findings of 'homactl check', and prints them. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "options.h"
#include "report.h"
#include "rows.h"

static struct json_object *findings;
static const char *netns;
static bool failed;

void report_begin(void)
{
	findings = json_object_new_array();
}

void report_namespace(const char *name)
{
	netns = name;
}

void report(enum verdict verdict, const char *topic, const char *format, ...)
{
	static const char * const verdicts[] = { "ok", "note", "warning", "failed" };
	json_object *row = add_row(findings);
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	set_text(row, "check", topic);
	set_text(row, "result", verdicts[verdict]);
	set_text(row, "message", make_printable(text));
	if (netns)
		set_text(row, "netns", netns);
	failed |= verdict == FAILED;
	if (options.json)
		return;
	if (netns)
		printf("%-16s  ", netns);
	printf("%-8s %-9s %s\n", verdicts[verdict], topic, text);
	fflush(stdout);
}

int report_end(void)
{
	if (options.json)
		print_json(findings);
	json_object_put(findings);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "homactl.h"

static struct json_object *findings;
static bool failed;

void report(enum verdict verdict, const char *topic, const char *format, ...)
{
	static const char * const verdicts[] = { "ok", "warning", "failed" };
	json_object *row = add_row(findings);
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	set_text(row, "check", topic);
	set_text(row, "result", verdicts[verdict]);
	set_text(row, "message", text);
	failed |= verdict == FAILED;
	if (options.json)
		return;
	printf("%-8s %-9s %s\n", verdicts[verdict], topic, text);
	fflush(stdout);
}

int run_check(char **words)
{
	union homa_addr host = {};

	if (*words)
		host = resolve(*words, options.family, 0);
	findings = json_object_new_array();
	if (check_module()) {
		check_sockets();
		if (*words)
			check_path(host);
		else
			check_devices(NULL);
	}
	if (options.json)
		print_json(findings);
	json_object_put(findings);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

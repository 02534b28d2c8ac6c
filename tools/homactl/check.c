// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The command that looks for faults, on this host and on the way to another. */
#include "check.h"
#include "check_host.h"
#include "check_path.h"
#include "cli.h"
#include "options.h"
#include "report.h"

int run_check(char **words)
{
	union homa_addr host = {};

	if (*words)
		host = resolve(*words, options.family, 0);
	report_begin();
	if (check_module()) {
		check_sockets();
		if (*words)
			check_path(host);
		else
			check_devices(NULL);
	}
	return report_end();
}

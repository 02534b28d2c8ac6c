// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* libranks.so is preloaded into ranks that share one CPU on a slowed clock. */
#include <stdarg.h>

#include "control.h"
#include "idle.h"
#include "slow_clock.h"

int MPI_Pcontrol(int level, ...);

int MPI_Pcontrol(int level, ...)
{
	va_list arguments;

	va_start(arguments, level);
	switch (level) {
	case CONTROL_LOADED:
		await_slow_clock();
		idle_start();
		break;
	case CONTROL_CONNECTED:
		idle_watch_sockets();
		break;
	case CONTROL_DEADLINE:
		idle_set_deadline(va_arg(arguments, double));
		break;
	}
	va_end(arguments);
	return 0;
}

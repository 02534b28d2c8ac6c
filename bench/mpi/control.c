// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* libranks.so is preloaded into ranks that share one CPU on a slowed clock. */
#include <err.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "control.h"
#include "idle.h"

int MPI_Pcontrol(int level, ...);

/*
 * row.sh slows the clock once all ranks are here. The clock would leap if they
 * loaded a page of a file after that.
 */
static void await_slow_clock(void)
{
	int ready = open("/run/ranks-ready", O_WRONLY);
	int go = open("/run/ranks-go", O_RDONLY);
	char byte = '.';

	if (ready < 0 || go < 0 || mlockall(MCL_CURRENT) || munlockall() ||
	    write(ready, &byte, 1) != 1 || read(go, &byte, 1) != 1)
		err(1, "waiting for the slowed clock");
	close(ready);
	close(go);
	prctl(PR_SET_TIMERSLACK, 1);
}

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

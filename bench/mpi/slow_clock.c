// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "slow_clock.h"

/*
 * ranks.sh slows the clock once all ranks are here. The clock would leap if they
 * loaded a page of a file after that.
 */
void await_slow_clock(void)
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

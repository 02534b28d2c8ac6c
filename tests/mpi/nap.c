// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Preloaded into ranks that share a guest's CPU. Linux gives a rank that yields
 * its fair share all the same, so idle ones would take most of the time.
 */
#include <sched.h>
#include <unistd.h>

int sched_yield(void)
{
	return usleep(500);
}

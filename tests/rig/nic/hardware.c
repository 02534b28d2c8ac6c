// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The profiler counts whole blocks of code, so each marker has a function to itself. */
#include "hardware.h"

void nic_hardware_begin(void)
{
	asm volatile("nopl %c0(%%rax)" : : "i"(MARKER_HARDWARE_BEGIN) : "memory");
}

void nic_hardware_end(void)
{
	asm volatile("nopl %c0(%%rax)" : : "i"(MARKER_HARDWARE_END) : "memory");
}

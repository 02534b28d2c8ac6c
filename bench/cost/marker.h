/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* No-op instructions by which a guest program starts and stops the profiler. */
#ifndef MARKER_H
#define MARKER_H

#define MARKER_START	0x686f6d30
#define MARKER_STOP	0x686f6d31

/* "nopl MARKER(%rax)" is these bytes, then the marker. */
#define MARKER_OPCODE	"\x0f\x1f\x80"

#define EMIT_MARKER(marker) \
	({ asm volatile("nopl %c0(%%rax)" : : "i"(marker) : "memory"); })

#endif

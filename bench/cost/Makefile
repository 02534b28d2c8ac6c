# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := echo
OTHERS := profiler.so
BORROWED := tools/common/*.c
ARCHIVES = $(LIBHOMA)
include ../../mk/folder.mk

# QEMU loads this one, so it takes nothing that the echo program does.
profiler.so: profiler.c
	$(CC) $(CPPFLAGS) $(CFLAGS) -fPIC -shared -o $@ $<

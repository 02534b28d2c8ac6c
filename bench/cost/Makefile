# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := echo
OTHERS := profiler.so sharing.so
BORROWED := tools/common/*.c
ARCHIVES = $(LIBHOMA)
include ../../mk/folder.mk

# QEMU loads these, so they take nothing that the echo program does.
$(OTHERS): %.so: %.c
	$(CC) $(CPPFLAGS) $(CFLAGS) -fPIC -shared -o $@ $<

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := calls
OTHERS := calls32
BORROWED := tests/progs/kit/*.c
ARCHIVES = $(LIBHOMA)
LIBRARIES := -luring
include ../../../mk/folder.mk

# The kernel's x86 headers serve both word sizes.
calls32: $(filter-out uring.c,$(wildcard *.[ch])) \
	 $(wildcard ../kit/*.[ch] $(TOP)/lib/*.[ch] $(TOP)/include/uapi/linux/*.h)
	$(CC) -m32 -DNO_LIBURING $(filter-out -M%,$(CPPFLAGS)) $(CFLAGS) \
		-o $@ $(filter %.c,$^) -idirafter /usr/include/x86_64-linux-gnu

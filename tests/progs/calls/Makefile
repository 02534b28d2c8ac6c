# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
include ../../../mk/common.mk

PORTABLE := calls.c batch.c ioctls.c polling.c threads.c

.PHONY: all clean
all: calls calls32

calls: $(PORTABLE:.c=.o) uring.o $(LIBHOMA)
calls: LDLIBS += -luring

# The kernel's x86 headers serve both word sizes.
calls32: $(PORTABLE) $(wildcard *.h $(TOP)/lib/*.[ch] $(TOP)/include/uapi/linux/*.h)
	$(CC) -m32 -DNO_LIBURING $(filter-out -M%,$(CPPFLAGS)) $(CFLAGS) \
		-o $@ $(filter %.c,$^) -idirafter /usr/include/x86_64-linux-gnu

clean:
	rm -f calls calls32 *.o *.d

-include *.d

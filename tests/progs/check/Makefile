# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
include ../../../mk/common.mk

OBJECTS := $(patsubst %.c,%.o,$(sort $(wildcard *.c)))

# Cases name only the leading members of a structure.
override CFLAGS += -Wno-missing-field-initializers

.PHONY: all install clean

all: check

# Static, so that no case pages in a library while allocations are failing.
check: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -static -o $@ $^

install:

clean:
	rm -f *.o *.d check

-include $(OBJECTS:.o=.d)

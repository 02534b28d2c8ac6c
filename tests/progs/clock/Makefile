# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
include ../../../mk/common.mk

.PHONY: all clean

all: hold

# Static, so that it needs none of the host's files once it runs.
hold: hold.o
	$(CC) $(CFLAGS) $(LDFLAGS) -static -o $@ $^

clean:
	rm -f *.o *.d hold

-include hold.d

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
include ../../../mk/common.mk

.PHONY: all clean

all: setups

setups: $(patsubst %.c,%.o,$(wildcard *.c)) $(LIBHOMA)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

clean:
	rm -f *.o *.d setups

-include *.d

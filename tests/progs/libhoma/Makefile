# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
include ../../../mk/common.mk

TESTS := cases deaf_server

.PHONY: all install clean

all: $(TESTS)

$(TESTS): %: %.o $(LIBHOMA)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

install:

clean:
	rm -f *.o *.d $(TESTS)

-include $(TESTS:=.d)

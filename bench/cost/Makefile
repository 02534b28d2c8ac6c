# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
include ../../mk/common.mk

vpath %.c ../../tools/common
override CPPFLAGS += -I../../tools/common

.PHONY: all clean install
all: echo profiler.so

echo: echo.o echo_homa.o echo_inet.o cli.o $(LIBHOMA)

profiler.so: profiler.c
	$(CC) $(CPPFLAGS) $(CFLAGS) -fPIC -shared -o $@ $<

clean:
	rm -f echo *.so *.o *.d

-include *.d

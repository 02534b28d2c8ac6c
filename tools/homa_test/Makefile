# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
include ../../mk/common.mk

OBJECTS := main.o client.o server.o payload.o cli.o

vpath %.c ../common
override CPPFLAGS += -I../common

.PHONY: all install clean

all: homa_test

homa_test: $(OBJECTS) $(LIBHOMA)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

# For guests that have no C library.
homa_test.static: $(OBJECTS) $(LIBHOMA)
	$(CC) $(CFLAGS) $(LDFLAGS) -static -o $@ $^

$(LIBHOMA):
	$(MAKE) -C $(@D) $(@F)

install: all
	$(INSTALL) -D -t "$(DESTDIR)$(BINDIR)" homa_test

clean:
	rm -f *.o *.d homa_test homa_test.static

-include $(OBJECTS:.o=.d)

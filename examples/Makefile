# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
include ../mk/common.mk

EXAMPLES := echo_client echo_server epoll_server

.PHONY: all install clean

all: $(EXAMPLES)

$(EXAMPLES): %: %.o $(LIBHOMA)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(LIBHOMA):
	$(MAKE) -C $(@D) $(@F)

install:
	$(INSTALL) -Dm644 -t "$(DESTDIR)$(DATADIR)/doc/homa/examples" $(EXAMPLES:=.c)

clean:
	rm -f *.o *.d $(EXAMPLES)

-include $(EXAMPLES:=.d)

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
include ../../mk/common.mk

OBJECTS := $(patsubst %.c,%.o,$(wildcard *.c))

.PHONY: all install clean

all: cp_node

cp_node: $(OBJECTS) $(LIBHOMA)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lm

$(LIBHOMA):
	$(MAKE) -C $(@D) $(@F)

install: all
	$(INSTALL) -D -t "$(DESTDIR)$(BINDIR)" cp_node

clean:
	rm -f *.o *.d cp_node

-include $(OBJECTS:.o=.d)

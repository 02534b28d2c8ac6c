# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
include ../../mk/common.mk

OBJECTS := main.o netlink.o rows.o owners.o show.o ping.o check.o \
	check_host.o check_path.o module.o udp_probe.o cli.o
NEEDS := libmnl json-c
PKG_CONFIG ?= pkg-config

vpath %.c ../common
override CPPFLAGS += -I../common $(shell $(PKG_CONFIG) --silence-errors --cflags $(NEEDS))

.PHONY: all install clean libraries

all: homactl

homactl: $(OBJECTS) $(LIBHOMA)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(shell $(PKG_CONFIG) --libs $(NEEDS))

$(OBJECTS): | libraries

libraries:
	@$(PKG_CONFIG) --exists $(NEEDS) || { \
		echo "homactl needs pkg-config, libmnl and json-c."; \
		echo "  Debian, Ubuntu: apt install pkgconf libmnl-dev libjson-c-dev"; \
		echo "  Fedora, RHEL:   dnf install pkgconf libmnl-devel json-c-devel"; \
		exit 1; } >&2

$(LIBHOMA):
	$(MAKE) -C $(@D) $(@F)

install: all
	$(INSTALL) -D -t "$(DESTDIR)$(BINDIR)" homactl

clean:
	rm -f *.o *.d homactl

-include $(OBJECTS:.o=.d)

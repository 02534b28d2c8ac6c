# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
NEEDS := libmnl json-c inih
PKG_CONFIG ?= pkg-config
UNITDIR ?= $(PREFIX)/lib/systemd/system

PROGRAMS := homactl
BORROWED := tools/common/*.c
ARCHIVES = $(LIBHOMA)
LIBRARIES = $(shell $(PKG_CONFIG) --libs $(NEEDS))
COMMANDS := $(PROGRAMS)
include ../../mk/folder.mk

override CPPFLAGS += $(shell $(PKG_CONFIG) --silence-errors --cflags $(NEEDS))

$(call objects,homactl): | libraries

install:
	sed 's|@BINDIR@|$(BINDIR)|' homa-tenants.service.in | \
		$(INSTALL) -Dm644 /dev/stdin "$(DESTDIR)$(UNITDIR)/homa-tenants.service"

.PHONY: libraries
libraries:
	@$(PKG_CONFIG) --exists $(NEEDS) || { \
		echo "homactl needs pkg-config, libmnl, json-c and inih."; \
		echo "  Debian, Ubuntu: apt install pkgconf libmnl-dev libjson-c-dev libinih-dev"; \
		echo "  Fedora, RHEL:   dnf install pkgconf libmnl-devel json-c-devel inih-devel"; \
		exit 1; } >&2

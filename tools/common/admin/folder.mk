# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Stands for mk/folder.mk in the Makefile of a program that uses this folder.
# UNITS are systemd's, and are installed from NAME.in.
NEEDS := libmnl json-c inih libsodium
PKG_CONFIG ?= pkg-config
UNITDIR ?= $(PREFIX)/lib/systemd/system

BORROWED += tools/common/*.c tools/common/admin/*.c
ARCHIVES += $(LIBHOMA)
LIBRARIES += $(shell $(PKG_CONFIG) --libs $(NEEDS))
include $(dir $(lastword $(MAKEFILE_LIST)))../../../mk/folder.mk

override CPPFLAGS += $(shell $(PKG_CONFIG) --silence-errors --cflags $(NEEDS))

$(foreach name,$(PROGRAMS),$(call objects,$(name))): | libraries

install:
	for unit in $(UNITS); do sed 's|@BINDIR@|$(BINDIR)|' $$unit.in | \
		$(INSTALL) -Dm644 /dev/stdin "$(DESTDIR)$(UNITDIR)/$$unit" || exit; done

.PHONY: libraries
libraries:
	@$(PKG_CONFIG) --exists $(NEEDS) || { \
		echo "homactl and homad need pkg-config, libmnl, json-c, inih and libsodium."; \
		echo "  Debian, Ubuntu: apt install pkgconf libmnl-dev libjson-c-dev" \
			"libinih-dev libsodium-dev"; \
		echo "  Fedora, RHEL:   dnf install pkgconf libmnl-devel json-c-devel" \
			"inih-devel libsodium-devel"; \
		exit 1; } >&2

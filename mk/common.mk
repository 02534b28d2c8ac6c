# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Paths and flags for every program folder. Defines no targets.

TOP := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))..)

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
INSTALL ?= install

LIBHOMA := $(TOP)/lib/libhoma.a

# Flags from the command line add to these. WERROR=1 makes warnings fatal.
CFLAGS ?= -O2 -g
override CPPFLAGS += -D_GNU_SOURCE -I$(TOP)/include/uapi -I$(TOP)/lib -MMD -MP
override CFLAGS += -std=gnu11 -pthread -Wall -Wextra -Wno-unused-parameter \
	-Wshadow -Wmissing-prototypes -Wstrict-prototypes $(if $(WERROR),-Werror)
override LDFLAGS += -pthread

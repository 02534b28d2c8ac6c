# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := check
BORROWED := tests/progs/kit/*.c
include ../../../mk/folder.mk

# Cases name only the leading members of a structure.
override CFLAGS += -Wno-missing-field-initializers

# Static, so that no case pages in a library while allocations are failing.
override LDFLAGS += -static

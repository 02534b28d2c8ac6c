# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := hold
include ../../../mk/folder.mk

# Static, so that it needs none of the host's files once it runs.
override LDFLAGS += -static

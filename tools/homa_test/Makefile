# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := homa_test
OPTIONAL := homa_test.static
BORROWED := tools/common/*.c
ARCHIVES = $(LIBHOMA)
COMMANDS := $(PROGRAMS)
include ../../mk/folder.mk

# For guests that have no C library.
homa_test.static: private override LDFLAGS += -static

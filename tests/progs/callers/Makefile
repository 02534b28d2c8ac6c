# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := callers
BORROWED := tests/progs/kit/*.c
ARCHIVES = $(LIBHOMA)
include ../../../mk/folder.mk

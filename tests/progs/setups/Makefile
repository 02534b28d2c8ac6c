# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := setups
BORROWED := tests/progs/kit/*.c
ARCHIVES = $(LIBHOMA)
LIBRARIES := -lnftables
include ../../../mk/folder.mk

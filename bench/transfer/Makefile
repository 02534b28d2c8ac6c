# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := transfer
BORROWED := tools/common/*.c
ARCHIVES = $(LIBHOMA)
include ../../mk/folder.mk

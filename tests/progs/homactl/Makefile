# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := exhibit
ARCHIVES = $(LIBHOMA)
include ../../../mk/folder.mk

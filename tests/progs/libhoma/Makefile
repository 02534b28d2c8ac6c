# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := cases deaf_server
ARCHIVES = $(LIBHOMA)
include ../../../mk/folder.mk

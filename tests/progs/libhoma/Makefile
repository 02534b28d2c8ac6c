# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := cases deaf_server passed_server
deaf_server_SOURCES := deaf_server.c
passed_server_SOURCES := passed_server.c
BORROWED := tests/progs/kit/*.c
ARCHIVES = $(LIBHOMA)
include ../../../mk/folder.mk

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := waits
BORROWED := util/cp_node/base.c util/cp_node/samples.c bench/node/node.c
ARCHIVES = $(LIBHOMA)
include ../../mk/folder.mk

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := cp_node
ARCHIVES = $(LIBHOMA)
LIBRARIES := -lm
COMMANDS := $(PROGRAMS)
include ../../mk/folder.mk

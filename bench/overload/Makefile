# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := overload
ARCHIVES = $(LIBHOMA)
LIBRARIES := -lm
include ../../mk/folder.mk

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := homad
BORROWED := collectives/plan.c
COMMANDS := $(PROGRAMS)
UNITS := homa-planner.service homa-agent.service
include ../../tools/common/admin/folder.mk

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := visitor
BORROWED := tests/progs/kit/*.c collectives/plan.c
include ../../../mk/folder.mk

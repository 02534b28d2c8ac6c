# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := jobs forge guards churn
jobs_SOURCES := jobs.c place.c tap.c
forge_SOURCES := forge.c place.c
guards_SOURCES := guards.c place.c policy.c
churn_SOURCES := churn.c churn_load.c place.c policy.c
BORROWED := tests/progs/kit/*.c
ARCHIVES = $(LIBHOMA)
LIBRARIES := -lmnl
include ../../../mk/folder.mk

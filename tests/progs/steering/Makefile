# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# "properties" runs anywhere, with the planner built in under sanitizers. The rest need a guest.
PLANNER := cluster.c commands.c layout.c messages.c pins.c shares.c topology.c

PROGRAMS := properties forger trainer visitor
properties_SOURCES := properties.c draw.c of_cluster.c of_commands.c of_layout.c of_shares.c \
	$(PLANNER)
forger_SOURCES := forger.c
trainer_SOURCES := trainer.c
visitor_SOURCES := visitor.c
BORROWED := tests/progs/kit/*.c collectives/plan.c
ARCHIVES = $(TOP)/collectives/libhoma-collectives.a
LIBRARIES = -lm
include ../../../tools/common/admin/folder.mk

vpath %.c $(TOP)/collectives/service
override CPPFLAGS += -I$(TOP)/collectives/service
properties $(properties_SOURCES:.c=.o): private override CFLAGS += \
	-fsanitize=address,undefined -fno-sanitize-recover=all

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# measure.c is linked with each library in turn. The scenarios build what they need.
OPTIONAL := measure-homa measure-mpi measure-gloo replan
BORROWED := bench/mpi/slow_clock.c
MEASURE := measure.c team.c values.c
measure-homa_SOURCES := $(MEASURE) group.c over_homa.c
measure-mpi_SOURCES := $(MEASURE) over_mpi.c
measure-gloo_SOURCES := $(MEASURE)
replan_SOURCES := replan.c team.c values.c group.c
include ../../mk/folder.mk

COLLECTIVES := $(TOP)/collectives/libhoma-collectives.a
override CPPFLAGS += -I$(TOP)/collectives
CXXFLAGS ?= -O2 -g

measure-homa replan: $(COLLECTIVES) $(LIBHOMA)
measure-homa replan: LIBRARIES := -lm

over_mpi.o: override CPPFLAGS += $(shell mpicc.openmpi --showme:compile)
measure-mpi: LIBRARIES = $(shell mpicc.openmpi --showme:link)

over_gloo.o: override CXXFLAGS += -std=c++17 -Wall -ftree-vectorize
measure-gloo: over_gloo.o
measure-gloo: LIBRARIES := -lgloo -lstdc++ -lm

# The libraries' own Makefiles know whether they are up to date.
.PHONY: always
$(COLLECTIVES) $(LIBHOMA): always
	@$(MAKE) -s -C $(@D) $(@F)

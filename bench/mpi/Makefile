# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# measure.c needs MPI's compiler, and is built by mk/mpi.mk.
OPTIONAL := libranks.so
libranks.so_SOURCES := control.c idle.c polls.c slow_clock.c
include ../../mk/folder.mk

override CFLAGS += -fPIC
override LDFLAGS += -shared

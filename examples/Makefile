# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := echo_client echo_server epoll_server bulk_server kv_client kv_server all_reduce
ARCHIVES = $(TOP)/collectives/libhoma-collectives.a $(LIBHOMA)
LIBRARIES := -lm
DATA := $(PROGRAMS:=.c)
DATA_DIR = $(DATADIR)/doc/homa/examples
include ../mk/folder.mk

override CPPFLAGS += -I$(TOP)/collectives

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := live simulated
live_SOURCES := $(wildcard live*.c) duo.c node.c
simulated_SOURCES := $(filter-out live%.c duo.c,$(wildcard *.c))
BORROWED := tests/progs/kit/assertions.c tests/progs/kit/runner.c network/*.c
ARCHIVES = $(LIBHOMA)
LIBRARIES := -lfabric
include ../../../mk/folder.mk

# The provider again, under sanitizers, with sim.c and host.c in place of what is below it.
PROVIDER := $(patsubst $(TOP)/provider/%.c,provider-%.o, \
	$(filter-out %/socket.c,$(wildcard $(TOP)/provider/*.c)))
SANITIZED := $(PROVIDER) $(filter-out $(call objects,live),$(call objects,simulated))
REPLACED := clock_gettime getrandom malloc calloc realloc tsearch epoll_wait stderr
SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all

override CPPFLAGS += -I$(TOP)/provider

simulated: $(PROVIDER)
simulated $(SANITIZED): private override CFLAGS += $(SANITIZE)

provider-%.o: $(TOP)/provider/%.c
	$(CC) $(CPPFLAGS) $(CFLAGS) -fsanitize-coverage=trace-pc -c -o $@ $<
	objcopy $(foreach name,$(REPLACED),--redefine-sym $(name)=host_$(name)) $@

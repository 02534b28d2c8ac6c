# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := live
live_SOURCES := live.c node.c
BORROWED := tests/progs/kit/assertions.c tests/progs/kit/runner.c
ARCHIVES = $(LIBHOMA)
LIBRARIES := -lfabric
include ../../../mk/folder.mk

# The provider again, under sanitizers, with sim.c in place of what is below it.
PROVIDER := $(patsubst $(TOP)/provider/%.c,provider-%.o, \
	$(filter-out %/socket.c,$(wildcard $(TOP)/provider/*.c)))
SANITIZED := $(PROVIDER) $(filter-out $(call objects,live),$(call objects,simulated))
REDIRECT := $(foreach f,clock_gettime getrandom malloc,--redefine-sym $f=sim_$f)
SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all

override CPPFLAGS += -I$(TOP)/provider

simulated: $(PROVIDER)
simulated $(SANITIZED): private override CFLAGS += $(SANITIZE)

provider-%.o: $(TOP)/provider/%.c
	$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<
	objcopy $(REDIRECT) $@

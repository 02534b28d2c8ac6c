# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
include ../../../mk/common.mk

# The provider again, under sanitizers, with sim.c in place of what is below it.
PROVIDER := $(patsubst $(TOP)/provider/%.c,provider-%.o, \
	$(filter-out %/socket.c,$(wildcard $(TOP)/provider/*.c)))
SIMULATED := $(PROVIDER) simulated.o model.o sim.o
REDIRECT := $(foreach f,clock_gettime getrandom malloc,--redefine-sym $f=sim_$f)
SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all

override CPPFLAGS += -I$(TOP)/provider

.PHONY: all install clean

all: live simulated

live: live.o node.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lfabric

simulated: $(SIMULATED) node.o $(TOP)/lib/strerror.o
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -o $@ $^ -lfabric

$(SIMULATED): override CFLAGS += $(SANITIZE)

provider-%.o: $(TOP)/provider/%.c
	$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<
	objcopy $(REDIRECT) $@

install:

clean:
	rm -f *.o *.d live simulated

-include $(wildcard *.d)

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
include ../mk/common.mk

OBJECTS := $(patsubst %.c,%.o,$(wildcard *.c))

HAVE_LIBFABRIC := $(shell $(CC) -E -include rdma/providers/fi_prov.h -xc /dev/null \
	>/dev/null 2>&1 && echo yes)

override CFLAGS += -fPIC -fno-semantic-interposition

.PHONY: all install clean

ifeq ($(HAVE_LIBFABRIC),)
all install:
	@echo "Skipping the libfabric provider: it needs libfabric-dev."
else
all: libhoma-fi.so

install: all
	$(INSTALL) -Dm644 -t "$(DESTDIR)$(LIBDIR)/libfabric" libhoma-fi.so
endif

libhoma-fi.so: $(OBJECTS) $(LIBHOMA) exports.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs \
		-Wl,--version-script=exports.map -o $@ $(OBJECTS) $(LIBHOMA) -lfabric

$(LIBHOMA):
	$(MAKE) -C $(@D) $(@F)

clean:
	rm -f *.o *.d libhoma-fi.so

-include $(OBJECTS:.o=.d)

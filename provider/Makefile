# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
HAVE_LIBFABRIC := $(shell $(CC) -E -include rdma/providers/fi_prov.h -xc /dev/null \
	>/dev/null 2>&1 && echo yes)

PROGRAMS := $(if $(HAVE_LIBFABRIC),libhoma-fi.so)
BORROWED := network/*.c
ARCHIVES = $(LIBHOMA)
LIBRARIES := -lfabric
DATA := $(PROGRAMS)
DATA_DIR = $(LIBDIR)/libfabric
LEFTOVERS := libhoma-fi.so
include ../mk/folder.mk

override CFLAGS += -fPIC -fno-semantic-interposition
# It stays loaded, because on_exit() cannot take a handler back.
libhoma-fi.so: private override LDFLAGS += -shared -Wl,-z,defs,-z,nodelete \
	-Wl,--version-script=exports.map

ifeq ($(HAVE_LIBFABRIC),)
.PHONY: skipped
all: skipped
skipped:
	@echo "Skipping the libfabric provider: it needs libfabric-dev."
else
libhoma-fi.so: exports.map
endif

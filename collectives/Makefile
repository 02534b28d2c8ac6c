# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
VERSION := 1.0.0
SONAME := libhoma-collectives.so.1
SHARED := libhoma-collectives.so.$(VERSION)

OPTIONAL := $(SHARED)
OTHERS := libhoma-collectives.a libhoma-collectives.so
BORROWED := network/*.c
LIBRARIES = -L$(TOP)/lib -lhoma -lm
DATA := $(SHARED)
DATA_DIR = $(LIBDIR)
LEFTOVERS := libhoma-collectives.so.*
include ../mk/folder.mk

override CFLAGS += -fPIC -fno-semantic-interposition
arithmetic.o: override CFLAGS += -fopenmp-simd -fno-trapping-math

# The archive is for this tree alone, since it does not hide the inner names.
libhoma-collectives.a: $(call objects,libhoma-collectives.a)
	rm -f $@
	$(AR) rcs $@ $^

ifneq ($(PREFIX),/usr)
RPATH := -Wl,-rpath,'$$ORIGIN'
endif

$(SHARED): exports.map
$(SHARED): override LDFLAGS += -shared -Wl,-z,defs,-soname,$(SONAME) \
	-Wl,--version-script=exports.map $(RPATH)

libhoma-collectives.so: $(SHARED)
	ln -sf $(SHARED) $(SONAME)
	ln -sf $(SONAME) $@

install:
	$(INSTALL) -Dm644 -t "$(DESTDIR)$(INCLUDEDIR)" homa_collectives.h
	cp -P $(SONAME) libhoma-collectives.so "$(DESTDIR)$(LIBDIR)"
	sed -e 's|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|' homa-collectives.pc.in | \
		$(INSTALL) -Dm644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/homa-collectives.pc"

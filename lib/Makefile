# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
VERSION := 1.0.0
SONAME := libhoma.so.1
SHARED := libhoma.so.$(VERSION)

OPTIONAL := $(SHARED)
OTHERS := libhoma.a libhoma.so
DATA := libhoma.a $(SHARED)
DATA_DIR = $(LIBDIR)
LEFTOVERS := libhoma.so.*
include ../mk/folder.mk

# The archive is linked into shared objects too, such as the provider.
override CFLAGS += -fPIC

# Outside /usr the loader may not look, so programs remember the place.
ifneq ($(PREFIX),/usr)
RPATH := -Wl,-rpath,$${libdir}
endif

libhoma.a: $(call objects,libhoma.a)
	rm -f $@
	$(AR) rcs $@ $^

$(SHARED): libhoma.map
$(SHARED): override LDFLAGS += -shared -Wl,-soname,$(SONAME) -Wl,--version-script=libhoma.map

libhoma.so: $(SHARED)
	ln -sf $(SHARED) $(SONAME)
	ln -sf $(SONAME) $@

install:
	$(INSTALL) -Dm644 -t "$(DESTDIR)$(INCLUDEDIR)" homa.h
	$(INSTALL) -Dm644 -t "$(DESTDIR)$(INCLUDEDIR)/linux" $(TOP)/include/uapi/linux/*.h
	cp -P $(SONAME) libhoma.so "$(DESTDIR)$(LIBDIR)"
	$(INSTALL) -d "$(DESTDIR)$(LIBDIR)/pkgconfig"
	sed -e 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e 's|@VERSION@|$(VERSION)|; s|@RPATH@|$(if $(RPATH), $(RPATH))|' \
		homa.pc.in >"$(DESTDIR)$(LIBDIR)/pkgconfig/homa.pc"

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
include ../mk/common.mk

VERSION := 1.0.0
SONAME := libhoma.so.1
SHARED := libhoma.so.$(VERSION)
OBJECTS := homa.o strerror.o

# The archive is linked into shared objects too, such as the provider.
override CFLAGS += -fPIC

# Outside /usr the loader may not look, so programs remember the place.
ifneq ($(PREFIX),/usr)
RPATH := -Wl,-rpath,$${libdir}
endif

.PHONY: all install clean

all: libhoma.a libhoma.so

libhoma.a: $(OBJECTS)
	$(AR) rcs $@ $^

$(SHARED): $(OBJECTS) libhoma.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME) \
		-Wl,--version-script=libhoma.map -o $@ $(OBJECTS)

libhoma.so: $(SHARED)
	ln -sf $(SHARED) $(SONAME)
	ln -sf $(SONAME) $@

install: all
	$(INSTALL) -Dm644 -t "$(DESTDIR)$(INCLUDEDIR)" homa.h
	$(INSTALL) -Dm644 -t "$(DESTDIR)$(INCLUDEDIR)/linux" $(TOP)/include/uapi/linux/*.h
	$(INSTALL) -Dm644 -t "$(DESTDIR)$(LIBDIR)" libhoma.a $(SHARED)
	cp -P $(SONAME) libhoma.so "$(DESTDIR)$(LIBDIR)"
	$(INSTALL) -d "$(DESTDIR)$(LIBDIR)/pkgconfig"
	sed -e 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e 's|@VERSION@|$(VERSION)|; s|@RPATH@|$(if $(RPATH), $(RPATH))|' \
		homa.pc.in >"$(DESTDIR)$(LIBDIR)/pkgconfig/homa.pc"

clean:
	rm -f *.o *.d libhoma.a libhoma.so libhoma.so.*

-include $(OBJECTS:.o=.d)

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
include ../../mk/common.mk

.PHONY: all install clean

all clean:
	@:

install:
	$(INSTALL) -Dm644 -t "$(DESTDIR)$(LIBDIR)/wireshark/plugins" homa.lua

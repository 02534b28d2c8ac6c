# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
include ../mk/folder.mk

FUNCTIONS := $(shell sed -n '/^.SH NAME/,/^.SH SYNOPSIS/p' libhoma.3 | grep -o 'homa_[a-z_]*')

install:
	$(INSTALL) -Dm644 -t "$(DESTDIR)$(MANDIR)/man1" *.1
	$(INSTALL) -Dm644 -t "$(DESTDIR)$(MANDIR)/man3" *.3
	$(INSTALL) -Dm644 -t "$(DESTDIR)$(MANDIR)/man7" *.7
	$(INSTALL) -Dm644 -t "$(DESTDIR)$(MANDIR)/man8" *.8
	for name in $(FUNCTIONS); do \
		ln -sf libhoma.3 "$(DESTDIR)$(MANDIR)/man3/$$name.3" || exit; done

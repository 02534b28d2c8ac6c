# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
include ../mk/folder.mk

install:
	$(INSTALL) -Dm644 -t "$(DESTDIR)$(MANDIR)/man1" *.1
	$(INSTALL) -Dm644 -t "$(DESTDIR)$(MANDIR)/man3" *.3
	$(INSTALL) -Dm644 -t "$(DESTDIR)$(MANDIR)/man7" *.7
	$(INSTALL) -Dm644 -t "$(DESTDIR)$(MANDIR)/man8" *.8
	for page in *.3; do \
		for name in $$(sed -n '/^.SH NAME/,/^.SH SYNOPSIS/p' $$page | grep -o 'homa_[a-z_]*'); do \
			[ $$name.3 = $$page ] || ln -sf $$page "$(DESTDIR)$(MANDIR)/man3/$$name.3" || exit; \
		done; \
	done

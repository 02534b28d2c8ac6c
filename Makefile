# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Homa for Linux. The module's own rules are in Kbuild.

KDIR ?= /lib/modules/$(shell uname -r)/build
MAKEFLAGS += --no-print-directory

folders = $(patsubst %/Makefile,%,$(wildcard $(addsuffix /Makefile,$(1))))
PROGRAMS := $(call folders,lib tools tools/* util/* examples provider collectives collectives/service man)
TEST_PROGRAMS := $(call folders,python bench bench/* tests/progs tests/progs/*)

.PHONY: all module tools test-tools install modules_install clean headers
.PHONY: $(addsuffix .all,$(PROGRAMS) $(TEST_PROGRAMS))

all: module tools

headers:
	@test -f "$(KDIR)/Makefile" || { \
		echo "No kernel headers in $(KDIR)."; \
		echo "  Debian, Ubuntu: apt install linux-headers-$$(uname -r)"; \
		echo "  Fedora, RHEL:   dnf install kernel-devel-$$(uname -r)"; \
		echo "Or name another kernel: make KDIR=/path/to/its/build"; \
		echo "'make tools', 'make demo' and 'make test' need no headers."; \
		exit 1; } >&2

module: headers
	$(MAKE) -C "$(KDIR)" M="$(CURDIR)" modules

modules_install: module
	$(MAKE) -C "$(KDIR)" M="$(CURDIR)" INSTALL_MOD_PATH="$(DESTDIR)" $@

# A folder's target has a suffix because one of the folders is named tools.
builds = $(addsuffix .all,$(1))
tools: $(call builds,$(PROGRAMS))
test-tools: tools $(call builds,$(TEST_PROGRAMS))
$(call builds,$(filter-out lib,$(PROGRAMS)) $(TEST_PROGRAMS)): \
	$(call builds,$(call folders,lib))
$(call builds,$(call folders,examples) $(TEST_PROGRAMS)): $(call builds,$(call folders,collectives))
$(call builds,$(PROGRAMS) $(TEST_PROGRAMS)): %.all:
	@$(MAKE) -C $* all

install: tools
	@set -e; for dir in $(PROGRAMS); do $(MAKE) -C $$dir install; done

clean:
	@set -e; for dir in $(PROGRAMS) $(TEST_PROGRAMS); do \
		$(MAKE) -C $$dir clean; done
	rm -rf build Module.symvers modules.order
	find . -name .git -prune -o -type f \( -name '*.o' -o -name '*.ko' \
		-o -name '*.mod' -o -name '*.mod.c' -o -name '.*.cmd' \) \
		-exec rm -f {} +

include mk/common.mk $(filter-out mk/common.mk mk/folder.mk,$(wildcard mk/*.mk))

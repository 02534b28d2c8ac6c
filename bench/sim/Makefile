# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := sim
POLICY := budget cutoffs grant intake ranges recovery rtt spray srpt window wire
CP_NODE := arrivals base message samples workload
BORROWED := $(POLICY:%=homa/policy/%.c) $(CP_NODE:%=util/cp_node/%.c)
LIBRARIES := -lm
include ../../mk/folder.mk

# The shim stands in for the kernel's headers, so those that the system lacks are empty.
empty := $(TOP)/build/shim
headers := $(addprefix $(empty)/,$(sort \
	$(shell sed -n 's/^.include <\(.*\)>/\1/p' $(TOP)/homa/policy/*.[ch])))
override CPPFLAGS += -include $(TOP)/tests/shim/kernel.h -idirafter $(empty)

# The kernel is built without this warning.
override CFLAGS += -Wno-sign-compare

$(call objects,sim): | $(headers)

$(headers):
	@mkdir -p $(@D)
	@touch $@

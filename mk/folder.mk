# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The rules of every program folder: all, install and clean. A folder's Makefile
# sets what it needs of these, and then includes this file.
#
#   PROGRAMS      are linked by "all".
#   OPTIONAL      are linked in the same way, but only when asked for.
#   OTHERS        are built by "all", with rules that the folder gives.
#   NAME_SOURCES  are NAME's C files. By default they are all of the folder's,
#                 except those that are named after something else it builds.
#   BORROWED      are more C files for every program, as patterns from the top of
#                 the tree. Each folder compiles its own objects from them.
#   ARCHIVES      are linked in and depended on, such as $(LIBHOMA).
#   LIBRARIES     are the linker's -l options.
#   COMMANDS      are installed in BINDIR.
#   DATA          are installed in DATA_DIR, and are not executable.
#   LEFTOVERS     are removed by "clean", besides all that is built.
#
# A folder may use $(call objects,NAME). Flags, further rules and any
# further recipe for "install" follow the include.

include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

borrowed := $(sort $(wildcard $(addprefix $(TOP)/,$(BORROWED))))
vpath %.c $(sort $(dir $(borrowed)))
override CPPFLAGS += $(addprefix -I,$(sort $(dir $(borrowed))))

stems = $(foreach name,$(1),$(firstword $(subst ., ,$(name))))
rivals = $(addsuffix .c,$(filter-out $(call stems,$(1)),$(call stems,$(PROGRAMS) $(OTHERS))))
sources = $(or $($(1)_SOURCES),$(filter-out $(call rivals,$(1)),$(sort $(wildcard *.c))))
objects = $(patsubst %.c,%.o,$(call sources,$(1)) $(notdir $(borrowed)))

.PHONY: all install install-declared clean

all: $(PROGRAMS) $(OTHERS)
	@:

$(foreach name,$(PROGRAMS) $(OPTIONAL),$(eval $(name): $(call objects,$(name)) $(ARCHIVES)))

$(PROGRAMS) $(OPTIONAL):
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ \
		$(filter %.o,$^) $(filter %.a,$^) $(LIBRARIES) $(LDLIBS)

$(ARCHIVES):
	$(MAKE) -C $(@D) $(@F)

install: install-declared
install-declared: all
	$(if $(COMMANDS),$(INSTALL) -D -t "$(DESTDIR)$(BINDIR)" $(COMMANDS))
	$(if $(DATA),$(INSTALL) -Dm644 -t "$(DESTDIR)$(DATA_DIR)" $(DATA))

clean:
	rm -f *.o *.d $(PROGRAMS) $(OPTIONAL) $(OTHERS) $(LEFTOVERS)

-include $(wildcard *.d)

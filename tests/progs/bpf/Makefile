# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
OTHERS := ipip.o
include ../../../mk/folder.mk

ipip.o: ipip.c
	clang -target bpf -O2 -Wall -Werror -I/usr/include/$(shell $(CC) -dumpmachine) -c -o $@ $<

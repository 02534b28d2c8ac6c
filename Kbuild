# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# HOMA_TESTING=1 adds the switches of homa/edge/switches.h.
# HOMA_KUNIT=1 also builds the unit tests.

subdir-ccflags-y := -I$(src) -I$(src)/include/uapi
CFLAGS_homa/edge/main.o := -I$(src)/homa/edge
ccflags-$(HOMA_TESTING:1=y) += -DHOMA_TESTING

homa-policy := budget cutoffs grant history pool ranges rtt spray srpt window wire
homa-object := alarm buffers link message peer rpc sock
homa-path := address control granting icmp input ioctl ipv4 offload output \
	     receive recvmsg sendmsg socket ticket timer transmit udp
homa-edge := diag main metrics sysctl

obj-m += homa.o
homa-y := $(foreach layer,policy object path edge, \
		$(homa-$(layer):%=homa/$(layer)/%.o))
homa-$(if $(CONFIG_IPV6),y) += homa/path/ipv6.o
homa-$(HOMA_TESTING:1=y) += homa/edge/switches.o

obj-$(HOMA_KUNIT:1=m) += tests/kunit/

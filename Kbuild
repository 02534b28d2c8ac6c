# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# HOMA_TESTING=1 adds the switches of homa/base/switches.h.
# HOMA_KUNIT=1 also builds the unit tests.
# HOMA_RIG=1 also builds the test rig's modules.

subdir-ccflags-y := -I$(src) -I$(src)/include/uapi
CFLAGS_homa/net/trace.o := -I$(src)/homa/net
CFLAGS_homa/rpc/trace.o := -I$(src)/homa/rpc
ccflags-$(HOMA_TESTING:1=y) += -DHOMA_TESTING

# For homa/base/compat.h. $(call homa-probe,NAME,FILE,REGEX) defines HOMA_HAS_NAME if
# the kernel's FILE has a match, which may span lines.
homa-probe = $(shell grep -Eqsz '$(3)' $(2) && echo -DHOMA_HAS_$(1))
homa-header = $(call homa-probe,$(1),$(srctree)/include/$(2),$(3))
homa-features := \
	$(call homa-header,BH_WQ,linux/workqueue.h,\*system_bh_wq;) \
	$(call homa-header,CONST_CTL_TABLE,linux/sysctl.h,proc_handler.const) \
	$(call homa-header,CUSTOM_SOCKOPT,linux/net.h,SOCK_CUSTOM_SOCKOPT) \
	$(call homa-header,DUMP_INFO,net/genetlink.h,genl_info_dump) \
	$(call homa-header,FRAG_FILL,linux/skbuff.h,skb_frag_fill_page_desc) \
	$(call homa-header,GSO_H,net/gso.h,skb_gso_cb) \
	$(call homa-header,HRTIMER_SETUP,linux/hrtimer.h,void hrtimer_setup\>) \
	$(call homa-header,NESTED_BH_LOCK,linux/local_lock.h,local_lock_nested_bh) \
	$(call homa-header,PINFO_OFFSET,net/sock.h,ipv6_pinfo_offset) \
	$(call homa-header,SYSCTL_SIZE,net/net_namespace.h,register_net_sysctl_sz) \
	$(call homa-header,TCX,linux/netdevice.h,\*tcx_egress;) \
	$(call homa-header,TUNNEL_SK,net/udp_tunnel.h,setup_udp_tunnel_sock[^;]*sock \*) \
	$(call homa-header,UBUF_OPS,linux/skbuff.h,struct ubuf_info_ops) \
	$(call homa-header,UNSIZED_BIND,linux/net.h,kernel_bind[^;]*sockaddr_unsized) \
	$(call homa-probe,SK_UPDATE_PMTU,$(objtree)/Module.symvers,\<ipv4_sk_update_pmtu\>)
ccflags-y += $(homa-features)

obj-m += homa.o
homa-y := homa/whole.o homa/net/trace.o homa/rpc/trace.o

obj-$(HOMA_KUNIT:1=m) += tests/kunit/
obj-$(HOMA_RIG:1=m) += tests/rig/

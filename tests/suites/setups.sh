#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Whole set-ups, drawn at random: devices, offloads, routers, NAT, firewalls, faults and workers.
# tests/progs/setups/main.c lists the variables that choose the draws.
# guest: --kernel stock --clock icount
. tests/rig/tap.sh

# Otherwise each new namespace would spend time on tunnels that nothing uses.
must sysctl -q net.core.fb_tunnels_only_for_init_net=1
must modprobe -a veth bridge bonding macvlan 8021q vxlan ipip ip6_tunnel sch_netem
must modprobe -a nf_conntrack_netlink nft_chain_nat nft_ct nft_masq nft_nat nft_reject_inet
exec tests/progs/setups/setups

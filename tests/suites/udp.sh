#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Homa in UDP, through routers that drop IP protocol 146.
# guest: --kernel stock --clock icount
. tests/rig/echo.sh

# A VXLAN device is the quickest way to hold a UDP port.
port_in_use() {
	on node0 ip link add holder up type vxlan id 1 dstport 4789 &&
		fails_with 'Address already in use' setting udp_port=4789 node0 &&
		[[ $(on node0 cat /proc/sys/net/homa/udp_port) == 4146 ]] &&
		echoes node0 node1 -s 50
}

changes_port() {
	setting udp_port=4789 node1 && on node0 ip link del holder &&
		wait_for setting udp_port=4789 node0 && echoes node0 node1 -s 50,100000
}

# fails_by_icmp PATTERN HOST: the error is the peer's, not a timeout's.
fails_by_icmp() {
	fails_with "$1" echoes node0 "$2" -s 50 && metric_is node0 rpc_timeouts -eq 0
}

narrow_core() {
	local k

	for k in 0 1; do
		on leaf0 ip link set "up$k" mtu 1300 &&
			on leaf1 ip link set "up$k" mtu 1300 || return
	done
}

# learns_mtu ADDRESS: at both ends, since nothing gets fragmented.
learns_mtu() {
	local node

	echoes node0 "$1" -s 1380,100000 &&
		on node0 ip route get "$1" | grep 'mtu 1300' || return
	for node in node0 leaf0 leaf1 node1; do
		! on "$node" nstat -as | grep FragCreates || return
	done
}

through_nat() {
	setting spray=0 node0 && on leaf0 nft -f - <<-EOF || return
		table ip nat {
			chain out {
				type nat hook postrouting priority 100
				ip saddr 10.0.0.1 udp dport 4789 counter snat to 10.0.0.9:20000
			}
		}
	EOF
	on spine0 ip route add 10.0.0.9 via 10.0.1.200 dev leaf0 onlink &&
		on spine1 ip route add 10.0.0.9 via 10.0.1.200 dev leaf0 onlink &&
		echoes node0 node1 -s 50,100000 &&
		on leaf0 nft list ruleset | grep 'packets [1-9]'
}

must fabric_leaf_spine paths=2 mbps=0 core_mbps=0 drop_native=1
must echo_server node1
for host in node1 node1-6; do
	check "native packets do not reach $host" \
		fails_with 'no response' echoes node0 "$host" -s 50 --timeout 1
done

must setting udp_port=4146 node0
for host in node1 node1-6; do
	check "$host has no UDP port: ICMP says so" fails_by_icmp 'no server on that port' "$host"
done
must setting udp_port=4146 node1
for host in node1 node1-6; do
	check "every size echoes from $host" echoes node0 "$host"
	check "$host has no such server: ICMP says so" \
		fails_by_icmp 'no server on that port' "$host:4001"
done

check "a port in use is refused, and the old one stays" port_in_use
check "the port changes under an open socket" changes_port

must fabric_netem 0 loss 5% duplicate 5%
must fabric_netem 1 loss 5% duplicate 5%
for host in node1 node1-6; do
	check "echoes from $host survive loss and duplicates" \
		echoes node0 "$host" -s 50,100000 -n 4 -c 4
done
check "and bytes were resent" metric_is node0 resent_packets -gt 0
must fabric_netem 0
must fabric_netem 1

must narrow_core
check "the path MTU is learnt over IPv4" learns_mtu 10.0.0.2
check "the path MTU is learnt over IPv6" learns_mtu fd00::2
check "without spraying, echoes cross NAT" through_nat
finish

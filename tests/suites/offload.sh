#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# NICs segment Homa's UDP, BPF encapsulates it, and batches of every kind keep their bytes.
# guest: --kernel stock --clock icount
. tests/rig/echo.sh

port=5000

# nic_counter NODE NAME: summed over the rings.
nic_counter() {
	on "$1" ethtool -S eth0 | awk -v name="_$2:" '$1 ~ name { n += $2 } END { print n + 0 }'
}

both() { on node0 "$@" && on node1 "$@"; }

# start TOPOLOGY...
start() { "$@" && setting udp_port=4146 node0 node1 && echo_server node1; }

# lends ADDRESS: from pinned pages into the receiver's own buffer, which it then checks.
lends() {
	local address=$1 fd before

	[[ $1 != *:* ]] || address=[$1]
	set -- homa "$address:$((++port))" 300001 0 1
	before=$(metric node0 zerocopy_bytes)
	exec {fd}< <(on node1 bench/transfer/transfer serve "$@")
	read -r _ <&"$fd"
	exec {fd}<&-
	on node0 timeout 2 bench/transfer/transfer call "$@" &&
		metric_is node0 zerocopy_bytes -gt $((before + 250000))
}

# Resending would hide packets that were lost to a bad header or checksum.
all_arrived() { metric_is node1 packets_rcvd_DATA -eq "$(metric node0 packets_sent_DATA)"; }

carries() {
	echoes node0 "$1" --sizes "$(around 2832 12744)200000" --timeout 2 && lends "$1" &&
		all_arrived
}

# batches_for ADDRESS: sets how many frames and UDP batches the NIC sent for "carries".
batches_for() {
	frames=$(nic_counter node0 tx_frames) batches=$(nic_counter node0 tx_udp_batches)
	carries "$1" || return
	frames=$(($(nic_counter node0 tx_frames) - frames))
	batches=$(($(nic_counter node0 tx_udp_batches) - batches))
	echo "$frames frames, $batches batches"
}

# A batch holds at most nine packets.
nic_segments() { batches_for "$1" && ((batches * 9 > frames / 2)); }
cpu_segments() { batches_for "$1" && ((batches == 0)); }

# shellcheck disable=SC2016
ip_packets() { on node1 awk '/^Ip: [0-9]/ { print $4 }' /proc/net/snmp; }

# merged COMMAND...: the receiver's IP sees far fewer packets than the sender's NIC.
merged() {
	local before

	before=$(ip_packets)
	"$@" 10.0.0.2 && ((($(ip_packets) - before) * 2 < frames))
}

# What node0 sends is wrapped, so its route leaves room.
encapsulate() {
	on node0 ip route add 10.0.0.2 dev eth0 mtu 1480 &&
		on node0 tc qdisc add dev eth0 clsact &&
		on node0 tc filter add dev eth0 egress bpf da obj tests/progs/bpf/ipip.o sec tc &&
		modprobe ipip && on node1 ip address add 10.0.1.2/32 dev tunl0 &&
		on node1 ip link set tunl0 up
}

# shellcheck disable=SC2016
unwrapped_bytes() { on node1 awk '$1 == "tunl0:" { print $2 }' /proc/net/dev; }

carries_wrapped() {
	local before

	before=$(unwrapped_bytes)
	carries 10.0.0.2 && (($(unwrapped_bytes) > before + 500000))
}

# shellcheck disable=SC2016
datagrams() { on node1 awk '/^Udp: [0-9]/ { print $2 }' /proc/net/snmp; }

gets_whole_batches() {
	carries 10.0.0.2 && metric_is node1 packets_rcvd_DATA -gt $((2 * $(datagrams)))
}

gets_datagrams() {
	echoes node0 node1 --sizes 200000 && all_arrived &&
		metric_is node1 packets_rcvd_DATA -le "$(datagrams)"
}

has_begun() { on node0 homactl rpcs | grep '[1-9][0-9]*/990000/'; }

# A shaper frees a batch as it cuts it. If that returned the ticket, all would leave at once.
shaper_holds_ticket() {
	on node0 tc qdisc add dev eth0 root tbf rate 8kbit burst 1600 limit 10mb || return
	spawn node0 homa_test client node1 --sizes 990000 --timeout 0
	wait_for has_begun && has_begun | grep ' link$'
}

# A link this fast gets long bursts.
must start fabric_back_to_back mtu=9000
must setting link_mbps=100000 node0 node1
check "jumbo frames in UDP" carries 10.0.0.2
must both ip link set eth0 mtu 1500
check "the NIC segments UDP, and GRO merges it" merged nic_segments
check "the NIC segments UDP over IPv6" nic_segments fd00::2

must setting udp_port=0 node0
must both ip link set eth0 mtu 1501
check "native packets of odd length are merged by the NIC's sum" merged cpu_segments
must both ethtool -K eth0 rx off
check "native packets over IPv6, with no sum from the NIC" carries fd00::2

must setting udp_port=4146 node0
must on node0 ethtool -K eth0 tx-udp-segmentation off
check "the CPU segments UDP for a NIC that cannot" cpu_segments 10.0.0.2
must encapsulate
check "BPF encapsulates batches for such a NIC" carries_wrapped
must on node0 ethtool -K eth0 tx-udp-segmentation on
check "and for one that can" carries_wrapped

must start fabric_pair
check "a neighbour on a veth gets batches whole" gets_whole_batches
must encapsulate
check "BPF encapsulates batches on a veth" carries_wrapped

must start fabric_pair
must on node0 ip route add 10.0.0.2 via 10.0.0.2 dev eth0 onlink
must setting unsched_bytes=1000000 node0
check "through a gateway it gets them as datagrams" gets_datagrams
check "a shaper that cuts batches still holds the sender back" shaper_holds_ticket
finish

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The model NIC on two parallel CPUs, and its removal while it is busy.
# guest: --cpus 2
. tests/rig/echo.sh

ring_bytes() { on node0 ethtool -S eth0 | awk '/_tx_bytes/ { printf "%s ", $2 }'; }

# sent_by CPU COMMAND...: run it there in node0, and leave each ring's bytes in $sent.
sent_by() {
	local before ring

	read -ra before <<<"$(ring_bytes)"
	on node0 taskset -c "$@" || return
	read -ra sent <<<"$(ring_bytes)"
	for ring in 0 1 2 3; do
		sent[ring]=$((sent[ring] - before[ring]))
	done
	echo "from CPU $1, the rings sent ${sent[*]} bytes"
}

# Each datagram has a socket of its own. The NIC sends nothing else of this size.
keeps_to_its_rings() {
	sent_by "$1" bash -c 'for _ in {1..30}; do printf %1000s >/dev/udp/10.0.0.2/9; done' &&
		((sent[$1] > 1000 && sent[$1 + 2] > 1000 && sent[1 - $1] + sent[3 - $1] < 1000))
}

# Rings drain side by side, so a message that is spread over them arrives out of order.
# The request is 211 packets, each with 90 bytes of headers. The short one before it
# takes the greeting, which would have the receiving CPU start the message.
leaves_by_one_ring() {
	local bytes

	sent_by "$1" homa_test client node1 --sizes 1,300000 --count 1 || return
	for bytes in "${sent[@]}"; do
		((bytes >= 300000 + 211 * 90)) && return
	done
	return 1
}

data_by_cpu() {
	# shellcheck disable=SC2016
	on node1 awk '$1 == "packets_rcvd_DATA" { print $2 }' /proc/net/homa_metrics
}

# The ports never change, so the NIC gives every packet the same hash.
rps_spreads_one_port() {
	local before after

	ip netns exec node1 tee /sys/class/net/eth0/queues/rx-{0..3}/rps_cpus <<<3 &&
		setting udp_port=4146 node0 node1 && setting spray=0 node0 &&
		mapfile -t before < <(data_by_cpu) && echoes node0 node1 -s 50 -n 32 &&
		mapfile -t after < <(data_by_cpu) && setting udp_port=0 node0 || return
	echo "the CPUs had ${before[*]} packets, and then ${after[*]}"
	((after[0] - before[0] >= 8 && after[1] - before[1] >= 8))
}

is_sending() { metric_is node0 packets_sent_DATA -gt "$1"; }

nic_is_gone() { ! on node0 ip link show eth0; }

# The message takes seconds and needs no grants, so the rings are not empty.
ends_in_mid_message() {
	local before

	before=$(metric node0 packets_sent_DATA) && on node0 ethtool -s eth0 speed 1 &&
		setting unsched_bytes=1000000 node0 || return
	spawn node0 homa_test client node1 --sizes 1000000 --timeout 0
	wait_for is_sending $((before + 10)) && ip netns del switch && wait_for nic_is_gone
}

# An skb that the NIC had leaked would hold Homa's module.
unloads() { fabric_down && rmmod modelnic && wait_for rmmod homa; }

# This NIC and its cable go together, with their namespace.
brief_namespace() {
	unshare --net ip -batch - <<-EOF
		link add cable up type veth
		link add eth0 up link cable type modelnic
	EOF
}

must fabric_wire nic=1
must brief_namespace
must echo_server node1
check "XPS gives CPU 0 rings 0 and 2" keeps_to_its_rings 0
check "XPS gives CPU 1 rings 1 and 3" keeps_to_its_rings 1
check "eight echoes at once" echoes node0 node1 -s 50,100000 -n 16 -c 8

# Responses need no grants, which would add to the rings' counts. The request's own
# grants all arrive on one CPU, so one of these has two CPUs sending its bursts.
must setting unsched_bytes=1000000 node1
must setting unsched_bytes=20000 node0
check "a message from CPU 0 leaves by one ring" leaves_by_one_ring 0
check "a message from CPU 1 leaves by one ring" leaves_by_one_ring 1

check "RPS spreads short RPCs that keep one UDP port" rps_spreads_one_port
check "the NIC goes with its switch, in mid-message" ends_in_mid_message
check "and leaves nothing behind" unloads
finish

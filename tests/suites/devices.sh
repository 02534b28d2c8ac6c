#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Stacked devices and tunnels carry Homa, and each NIC has its own scheduler.
# guest: --kernel stock --clock icount
. tests/rig/echo.sh

# Each of these prints the commands that give host $1 a device named top.
vlan() { echo "link add top link eth0 type vlan id 7"; }

vxlan() {
	echo "link add top type vxlan id 7 dstport 4789 dev eth0" \
		"remote 10.0.0.$((2 - $1))"
}

# The inner tag is in the packet by the time that a batch is segmented.
qinq() {
	echo "link add outer up link eth0 type vlan id 7"
	echo "link add top link outer mtu 1496 type vlan id 8"
}

wireguard() { echo "link add top mtu 1420 type wireguard"; }

bond() {
	printf 'link %s\n' "add top type bond mode active-backup" \
		"set eth0 down" "set eth0 master top"
}

exchange_keys() {
	local n

	for n in 0 1; do
		(umask 077 && wg genkey >"/tmp/key$n") || return
	done
	for n in 0 1; do
		on "node$n" wg set top listen-port 51820 private-key "/tmp/key$n" \
			peer "$(wg pubkey <"/tmp/key$((1 - n))")" \
			endpoint "10.0.0.$((2 - n)):51820" \
			allowed-ips 10.0.7.0/24,fd00:7::/64 || return
	done
}

# stack KIND: only that device leads to 10.0.7.2 and fd00:7::2.
stack() {
	local n

	for n in 0 1; do
		on "node$n" ip -batch - <<-EOF || return
			$("$1" "$n")
			address add 10.0.7.$((n + 1))/24 dev top
			address add fd00:7::$((n + 1))/64 dev top nodad
			link set top up
		EOF
	done
	[[ $1 != wireguard ]] || exchange_keys
}

unstack() { on node0 ip link del top && on node1 ip link del top; }

# carries HOST IP_HEADER UDP_PORT: sizes around one packet, and long ones.
carries() {
	local payload=$((mtu - $2 - 56 - ($3 ? 8 : 0)))

	setting "udp_port=$3" node0 &&
		echoes node0 "$1" --sizes "1,$(around "$payload")$long"
}

# try_device KIND MTU UNDERLAY
try_device() {
	local mtu=$2

	must stack "$1"
	check "$1 on $3, IPv4" carries 10.0.7.2 20 0
	check "$1 on $3, IPv6" carries fd00:7::2 40 0
	check "$1 on $3, UDP" carries 10.0.7.2 20 4146
	must unstack
}

# try_devices UNDERLAY LONG_SIZE
try_devices() {
	local long=$2

	must echo_server node1
	must setting udp_port=4146 node1
	try_device vlan 1500 "$1"
	try_device vxlan 1450 "$1"
	try_device wireguard 1420 "$1"
	try_device bond 1500 "$1"
}

# The second NIC all but stands still, so Homa feeds it a trickle. That takes a
# known neighbour: packets that wait for ARP do not count against the link.
add_slow_nic() {
	local n mac=02:00:00:00:08:02

	ip link add eth1 netns node0 type veth peer name eth1 netns node1 \
		address "$mac" || return
	for n in 0 1; do
		on "node$n" ip address add "10.0.8.$((n + 1))/24" dev eth1 &&
			on "node$n" ip link set eth1 up || return
	done
	on node0 ip neighbour add 10.0.8.2 dev eth1 lladdr "$mac" &&
		on node0 tc qdisc add dev eth1 root tbf rate 8kbit burst 1600 limit 10mb
}

waits_for_slow_nic() { on node0 homactl rpcs | grep '10\.0\.8\.2:.* link$'; }

# Neither message needs a grant, so one scheduler would send the shorter first.
independent_nics() {
	setting unsched_bytes=1000000 node0 || return
	spawn node0 homa_test client 10.0.8.2 --sizes 990000 --timeout 0
	wait_for waits_for_slow_nic && echoes node0 node1 -s 1000000 &&
		waits_for_slow_nic
}

nic_vanishes() { on node0 ip link del eth1 && echoes node0 node1 -s 50,100000; }

# A container's batches cross its veth whole, and are segmented at its host's NIC.
from_a_container() {
	net_namespace box 50 && net_cable box eth0 node0 box 1500 && net_apply &&
		on node0 sysctl -q net.ipv4.ip_forward=1 &&
		on node0 ip address add 10.0.9.1/24 dev box &&
		on box ip address add 10.0.9.2/24 dev eth0 &&
		on box ip route add default via 10.0.9.1 &&
		on node1 ip route add 10.0.9.0/24 via 10.0.0.1 &&
		setting udp_port=4146 box node1 && fabric_netem 1 loss 1% &&
		echoes box node1 --sizes 10000 --count 200
}

must fabric_wire
must echo_server node1
check "UDP from a container, through loss" from_a_container

must fabric_pair
must on node0 ethtool -K eth0 tx-sctp-segmentation off
must echo_server node1
must setting udp_port=4146 node1
long=200000 try_device qinq 1496 veth

must fabric_wire
try_devices "the wire" 1000000
must fabric_pair
try_devices veth 200000

must fabric_pair mtu=9000
must echo_server node1
check "MTU 9000" echoes node0 node1 --sizes "$(around 8924)1000000"
must add_slow_nic
check "a slow NIC does not hold up another" independent_nics
check "a NIC can vanish in mid-message" nic_vanishes
finish

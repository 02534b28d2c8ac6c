#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# With no setting changed, every awkward size echoes on every path in a guest.
# guest: --cpus 1 --timeout 900
# guest: --kernel stock --clock icount
. tests/rig/echo.sh

# A busy CPU or a stalled ring can outlast a timeout, and the probe then draws a packet.
few_resends() {
	local node

	for node; do
		metric_is "$node" packets_rcvd_DATA -gt 0 &&
			metric_is "$node" resent_bytes -lt \
				$(($(metric "$node" sent_msg_bytes) / 1000)) || return
	done
}

# The unscheduled limit tunes itself, so try every value that the wire can name
# from 2 KB to 64 KB.
limits=$(for ((c = 64; c < 104; c++)); do around $(((8 + c % 8) << (c / 8))); done)

# path NAME CLIENT SERVER IPV4 IPV6
path() {
	must echo_server "$3"
	check "$1, IPv4" echoes "$2" "$4"
	check "$1, IPv6" echoes "$2" "$5"
	check "$1, eight at once" echoes "$2" "$4" -s 50,100000 -n 16 -c 8
	[[ $HOMA_CLOCK == icount ]] || return 0
	check "$1, unscheduled limits, IPv4" echoes "$2" "$4" -s "$limits"
	check "$1, unscheduled limits, IPv6" echoes "$2" "$5" -s "$limits"

	# On the real clock a busy machine looks like loss.
	check "$1, few resends" few_resends "$2" "$3"
}

# frames_fit MTU: the mean frame into the switch does, so batches were segmented.
frames_fit() {
	on switch cat /proc/net/dev | awk -v mtu="$1" '
		$1 == "port0:" { print; fits = $3 > 1000 && $2 / $3 <= mtu + 14 }
		END { exit !fits }'
}

path loopback . . 127.0.0.1 ::1
must fabric_pair
path veth node0 node1 node1 node1-6
must fabric_wire
path wire node0 node1 node1 node1-6
check "wire, frames are of wire size" frames_fit 1500

# on_model_nic NAME OPTION...: at a rate that lets its rings fill.
on_model_nic() {
	must fabric_standard hosts=2 mbps=1000 rtt_us=200 nic=1 "${@:2}"
	must echo_server node1
	check "$1, IPv4" echoes node0 node1
	check "$1, IPv6" echoes node0 node1-6
	check "$1, eight at once" echoes node0 node1 -s 50,100000 -n 16 -c 8
	must setting udp_port=4146 node0 node1
	check "$1, UDP, IPv4" echoes node0 node1
	check "$1, UDP, IPv6" echoes node0 node1-6
	check "$1, few resends" few_resends node0 node1
}

if [[ $HOMA_CLOCK == icount && ${HOMA_RIG_MODULES-} ]]; then
	on_model_nic "model NIC"
	on_model_nic "bond on a model NIC" bond=1
fi
finish

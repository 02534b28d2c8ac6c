#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The module unloads and loads again, whatever it was doing.
# shellcheck disable=SC2119
# guest: --cpus 1 --timeout 900
. tests/rig/echo.sh

stop() {
	kill -9 "$@"
	wait "$@"
	return 0
}

reload() { rmmod homa && insmod "$HOMA_KO"; }

works() {
	echo_server node1 && echoes node0 node1 --sizes 50,100000 && stop "$server"
}

repeats() {
	for _ in 1 2 3 4 5; do
		reload && metric_is node1 requests_received -eq 0 && works || return
	done
}

leaves_nothing() {
	rmmod homa &&
		on node0 test ! -e /proc/net/homa_metrics -a ! -e /proc/sys/net/homa &&
		! grep -i homa /proc/net/protocols /proc/slabinfo
}

# The packets outlive the module in the sender's own queue, and arrive to find
# either no module or a new one.
with_packets_queued() {
	echo_server node1 &&
		on node0 tc qdisc add dev eth0 root tbf rate 1kbit burst 1600 limit 10mb ||
		return
	spawn node0 homa_test client node1 --sizes 1000000
	wait_for metric_is node0 packets_sent_DATA -gt 1 || return
	stop "$!" "$server"
	has_backlog node0 || return

	# A queued packet may hold the module until it is sent or dropped.
	rmmod homa
	on node0 tc qdisc del dev eth0 root || return
	[[ ! -d /sys/module/homa ]] || wait_for rmmod homa || return
	insmod "$HOMA_KO" && works
}

frees_udp_port() {
	setting udp_port=4146 node0 node1 && works && reload &&
		setting udp_port=4146 node0 node1 && works
}

namespaces_die_in_use() {
	echo_server node1 || return
	spawn node0 homa_test client node1 --sizes 1000000 -n 1000 -c 4
	wait_for metric_is node1 packets_sent_GRANT -gt 0 &&
		fabric_down && wait_for rmmod homa && insmod "$HOMA_KO" && homa_test -n 1
}

# Neither the response nor the client's farewell gets through, so it would be kept for a minute.
leave_a_response() {
	local client

	fabric_wire && echo_server node1 || return
	kill -STOP "$server"
	spawn node0 homa_test client node1 --sizes 100 -t 0
	client=$!
	wait_for metric_is node1 requests_received -eq 1 &&
		setting timeout_ticks=600000 node1 && fabric_netem 0 loss 100% || return
	kill -CONT "$server"
	wait_for metric_is node1 sent_msg_bytes -gt 0 && fabric_netem 1 loss 100% || return
	stop "$client" "$server"
	on node1 homactl rpcs | grep ' server .* ack$'
}

with_a_response_lingering() { leave_a_response && wait_for rmmod homa && insmod "$HOMA_KO"; }

has_backlog() { on "$1" tc -s qdisc show dev eth0 | grep 'backlog [1-9]'; }

# The queue begins to keep packets only after the socket has closed.
with_a_probe_stuck() {
	local status=0

	leave_a_response || return
	on node1 tc qdisc replace dev eth0 root tbf rate 16bit burst 100 limit 1mb &&
		wait_for has_backlog node1 && fails_with 'in use' rmmod homa || status=1
	on node1 tc qdisc del dev eth0 root && wait_for rmmod homa && insmod "$HOMA_KO" &&
		return "$status"
}

# The namespace lives until its last response is given up, and takes its veth along.
namespace_goes_after_lingering() {
	fabric_pair && echo_server node1 || return
	kill -STOP "$server"
	spawn node0 homa_test client node1 --sizes 100 -t 0
	wait_for metric_is node1 requests_received -eq 1 &&
		setting timeout_ticks=2000 node1 &&
		on node1 tc qdisc add dev eth0 root netem loss 100% || return
	kill -CONT "$server"
	wait_for metric_is node1 sent_msg_bytes -gt 0 || return
	stop "$server"
	umount -l /run/netns/node1 && wait_for fails_with 'does not exist' on node0 ip link show eth0
}

must fabric_wire
must echo_server node1
check "an open socket holds the module" fails_with 'in use' rmmod homa
stop "$server" 2>/dev/null
check "rmmod and insmod repeat" repeats
check "rmmod leaves nothing behind" leaves_nothing
must insmod "$HOMA_KO"
check "rmmod with packets still queued" with_packets_queued
check "rmmod frees the UDP port" frees_udp_port
check "rmmod after namespaces die in mid-message" namespaces_die_in_use
check "rmmod while a closed socket still has a response" with_a_response_lingering
check "rmmod fails, and does not hang, while a queue keeps its probe" with_a_probe_stuck
check "a namespace goes once its responses have" namespace_goes_after_lingering
finish

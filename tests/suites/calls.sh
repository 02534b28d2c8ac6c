#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Batched calls, io_uring, 32-bit programs, busy polling, threads, and packets
# that spread over queues and CPUs.
# shellcheck disable=SC2317
# shellcheck source=tests/rig/echo.sh
. tests/rig/echo.sh

RPCS=30

run_all() {
	local name names

	names=$("$2") || must false "$2"
	while read -r name; do
		check "$1: $name" "$2" "$name"
	done <<<"$names"
}

# both_used COUNT...: two queues or CPUs, of which neither was nearly idle.
both_used() {
	echo "packets: $*"
	(($# == 2 && $1 >= RPCS / 6 && $2 >= RPCS / 6))
}

call_from_cpu() {
	on node0 taskset -c "$1" homa_test client node1 --count "$RPCS" --sizes 100
}

two_queues() {
	local node

	for node in node0 node1; do
		on "$node" ethtool -L eth0 rx 2 tx 2 &&
			on "$node" ethtool -K eth0 tso off gro on \
				tx-sctp-segmentation off || return
	done
	call_from_cpu 0 && call_from_cpu 1 || return
	# shellcheck disable=SC2046
	both_used $(on node1 ethtool -S eth0 |
		awk '/rx_queue_.*_xdp_packets/ { print $2 }')
}

data_by_cpu() {
	# shellcheck disable=SC2016
	on node1 awk '$1 == "packets_rcvd_DATA" { print $2 }' /proc/net/homa_metrics
}

# One sending CPU gives one hash and one queue, as a NIC that knows no Homa does.
steering() {
	local before after

	ip netns exec node1 tee /sys/class/net/eth0/queues/rx-{0,1}/rps_cpus <<<3 &&
		mapfile -t before < <(data_by_cpu) &&
		call_from_cpu 0 &&
		mapfile -t after < <(data_by_cpu) &&
		both_used $((after[0] - before[0])) $((after[1] - before[1]))
}

run_all 64-bit tests/progs/calls/calls
run_all 32-bit tests/progs/calls/calls32

must fabric_pair mtu=1500
must echo_server node1
check "two CPUs use both queues of a device" two_queues
check "long messages cross a device with two queues" \
	echoes node0 node1 --sizes 100000 --count 4 --concurrency 4
check "RPS spreads one peer's RPCs over both CPUs" steering
finish

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# usage: bench/transfer/steps.sh FILE
# Runs in the guest. FILE calls the functions below; each measurement prints
# "result LABEL MBPS".
set -eu
# shellcheck source=tests/rig/fabric.sh
. tests/rig/fabric.sh
# shellcheck source=tests/rig/dilate.sh
. tests/rig/dilate.sh

# From memory, since the clock leaps while a host's file loads.
cp bench/transfer/transfer /tmp/transfer
port=4000

# both COMMAND...
both() { on node0 "$@" && on node1 "$@"; }

# hosts MTU: with Debian's default qdisc, which costs TCP and Homa less than fq.
hosts() {
	local node

	fabric_back_to_back mbps=100000 mtu="$1"
	for node in node0 node1; do
		printf 'qdisc replace dev eth0 parent 1:%d fq_codel\n' 1 2 3 4 |
			on "$node" tc -batch -
	done
}

# measure LABEL DILATION METHOD ARGUMENT...
measure() {
	local fd server mbps

	((port++))
	exec {fd}< <(exec nsenter --net=/run/netns/node1 /tmp/transfer serve "$3" \
		"0.0.0.0:$port" "${@:4}")
	server=$!
	read -r _ <&"$fd"
	exec {fd}<&-
	dilate "$2"
	mbps=$(on node0 /tmp/transfer call "$3" "10.0.0.2:$port" "${@:4}")
	dilate 0
	wait "$server"
	echo "result $1 $mbps"
	echo "# $1"
}

# shellcheck disable=SC1090
. "$1"

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# usage: bench/overload/steps.sh FILE
# Runs in the guest. FILE calls the functions below.
set -eu
# shellcheck source=tests/rig/fabric.sh
. tests/rig/fabric.sh

# hosts SETTING...: new ones, which have learned nothing.
hosts() {
	local setting

	fabric_pair mtu=1500
	for setting; do
		on node0 sysctl -q "net.homa.$setting"
		on node1 sysctl -q "net.homa.$setting"
	done
}

# measure LABEL ARGUMENT...: prints "result LABEL NAME VALUE...".
measure() {
	local figures

	figures=$(on node1 bench/overload/overload /run/netns/node0 10.0.0.2 "${@:2}")
	echo "result $1 $figures"
	echo "# $1: $figures"
}

# shellcheck disable=SC1090
. "$1"

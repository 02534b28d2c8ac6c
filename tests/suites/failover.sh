#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Lone packets keep to one of four paths, and no RPC fails as paths die and recover.
# guest: --kernel stock --clock icount --timeout 900
. tests/rig/echo.sh

# steady_paths HOST: the uplinks of leaf0 and leaf1 that short echoes take. The
# pause lets the server finish with them, so that none of its timers is running.
steady_paths() {
	local before

	before=$(fabric_stats)
	echoes node0 "$1" -s 1000 -n 4 --quiet && sleep 1 || return
	paste <(echo "$before") <(fabric_stats) | awk '
		$2 ~ /^up/ && $10 - $3 > most[$1] { most[$1] = $10 - $3; path[$1] = $2 }
		END { print path["leaf0"], path["leaf1"] }'
}

# Each pause draws a NEED_ACK. Moving for that would give about six changes.
keeps_path() {
	for _ in {0..8}; do
		steady_paths "$1"
	done | awk '
		{ print; changes += NR > 1 && $2 != last; last = $2 }
		END { exit NR != 9 || changes > 1 }'
}

mend() {
	local path

	for path in 0 1 2 3; do
		fabric_path "$path" 0 || return
	done
}

kill_uplinks() {
	local uplink

	for uplink; do
		fabric_impair leaf0 "$uplink" 0 loss 100% || return
	done
}

# The server never sees the request, so only the client knows of any loss.
survives_both_ways() {
	local out back

	mend && read -r out back < <(steady_paths "$1") &&
		fabric_impair leaf0 "$out" 0 loss 100% &&
		fabric_impair leaf1 "$back" 0 loss 100% &&
		echoes node0 "$1" -s 50
}

# For longer than the timeout, only BUSY keeps the client from giving up.
survives_slow_server() {
	local back client

	mend && read -r _ back < <(steady_paths "$1") &&
		fabric_impair leaf1 "$back" 0 loss 100% || return
	kill -STOP "$server"
	echoes node0 "$1" -s 50 &
	client=$!
	sleep 10
	kill -CONT "$server"
	wait "$client"
}

# Half of the sprayed requests are lost. Each RPC_UNKNOWN means another attempt.
restarts_once() {
	local first before after

	mend && kill_uplinks up0 up1 || return
	first=$(metric node1 packets_sent_RPC_UNKNOWN) after=$first
	for _ in {1..24}; do
		# Any write makes the client forget a detour, whose retest would greet twice.
		setting unsched_bytes=1400 node0 && echoes node0 "$1" -s 2000 --quiet || return
		before=$after after=$(metric node1 packets_sent_RPC_UNKNOWN)
		echo "$((after - before)) restarts"
		((after - before <= 1)) || return
	done
	((after > first))
}

# Bulk traffic teaches the client to shun two paths, and then only those work.
survives_reversal() {
	mend && kill_uplinks up0 up1 && echoes node0 "$1" -s 1000000 -n 24 -c 4 &&
		mend && kill_uplinks up2 up3 &&
		echoes node0 "$1" -s 50,30000,200000 -n 8 -c 8
}

dead_frames() { on leaf0 tc -s qdisc show dev up0 | awk '$1 == "Sent" { print $7 + 0; exit }'; }

# Concurrent echoes use many lanes. If those stayed, or all moved together, they would go on
# offering the path a quarter of the requests.
lanes_leave() {
	local first second

	mend && kill_uplinks up0 && echoes node0 "$1" -s 50 -n 128 -c 16 || return
	first=$(dead_frames)
	echoes node0 "$1" -s 50 -n 128 -c 16 || return
	second=$(($(dead_frames) - first))
	echo "the dead path was offered $first frames, and then $second"
	((second < 8))
}

cases() {
	check "$1: a request is lost, and so is the way back" survives_both_ways "$2"
	check "$1: the way back dies while the server is slow" survives_slow_server "$2"
}

must fabric_leaf_spine
must echo_server node1
check "an idle server keeps a path that works" keeps_path node1-6
cases "native IPv6" node1-6
must setting udp_port=4146 node0 node1
cases "UDP in IPv4" node1
check "a request starts again on the path that its probe took" restarts_once node1
must setting unsched_bytes=0 node0
check "paths that were dead become the only live ones" survives_reversal node1
check "each lane of short messages leaves a dead path" lanes_leave node1
finish

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Short RPCs in UDP from one socket spread over the model NIC's receive rings.
# guest: --kernel stock --clock icount
. tests/rig/echo.sh

TRACING=/sys/kernel/tracing
ECHOES=192

# short_echoes HOST CONCURRENCY
short_echoes() { echoes node0 "$1" -s 100 -n "$ECHOES" -c "$2" --quiet; }

ring_frames() { on "$1" ethtool -S eth0 | awk '/_rx_frames/ { print $2 }'; }

rings() { ring_frames node0 && ring_frames node1; }

# reaches COUNT HOST CONCURRENCY: at each end, that many rings get a sixteenth of the echoes.
# One echo goes first, since the answers to greetings take any port.
reaches() {
	local before

	echoes node0 "$2" -s 100 && before=$(rings) &&
		short_echoes "$2" "$3" || return
	paste <(echo "$before") <(rings) | awk -v count="$1" -v least=$((ECHOES / 16)) '
		{ print $2 - $1; used[NR > 4] += $2 - $1 >= least }
		END { exit used[0] != count || used[1] != count }'
}

# lookups OPERATOR NUMBER: of routes for the packets that both hosts send to the UDP port.
lookups() {
	local event=$TRACING/events/fib/fib_table_lookup count

	echo 'iif == 1 && dport == 4146' >"$event/filter" && : >"$TRACING/trace" &&
		echo 1 >"$event/enable" && short_echoes node1 32 &&
		echo 0 >"$event/enable" || return
	count=$(grep -c fib_table_lookup "$TRACING/trace")
	echo "$count lookups for $ECHOES echoes"
	test "$count" "$1" "$2"
}

# The rule spares the first lanes, which leave their route in the cache.
obeys_rule() {
	on node0 ip rule add sport 49156-49183 prohibit &&
		fails_with 'ermission denied' short_echoes node1 32
}

mountpoint -q "$TRACING" || must mount -t tracefs none "$TRACING"

# The round trip dwarfs the CPU's time, so that no probe is sent and no lane moves.
must fabric_standard hosts=2 nic=1 mbps=1000 rtt_us=20000
must setting udp_port=4146 node0 node1
must echo_server node1
check "one RPC at a time keeps to one ring" reaches 1 node1 1
check "32 at a time reach all four, at both ends" reaches 4 node1 32
check "also over IPv6" reaches 4 node1-6 32
must setting spray=0 node0
check "with spray=0 they keep to one" reaches 1 node1 32
must setting spray=1 node0

check "a change of lane needs no new route" lookups -lt $((ECHOES / 2))
must on node1 sysctl -q net.ipv4.fib_multipath_hash_policy=1
check "unless routes are hashed by port" lookups -ge $((ECHOES / 2))
check "or a rule names ports" obeys_rule
finish

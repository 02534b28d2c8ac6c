#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Our module's guest: runs every check.
# shellcheck disable=SC2317
# shellcheck source=tests/interop/join.sh
. tests/interop/join.sh
# shellcheck source=tests/rig/tap.sh
. tests/rig/tap.sh

THEIR=$HOMA_PEER/util

# Around a packet, either side's unscheduled limit, and a bpage.
SIZES=1,50,1403,1404,1405,1423,1424,1425,10000,39999,40000,40001
SIZES+=,65535,65536,65537,1000000

here() { on node0 "$@"; }
also_here() { on node1 "$@"; }

# there COMMAND...: in the other guest.
there() {
	local output

	# shellcheck disable=SC2016
	output=$(here bash -c 'exec 3<>"/dev/tcp/10.0.0.2/$1" && echo "$2" >&3 &&
		cat <&3' - "$CONTROL_PORT" "${*@Q} </dev/null 2>&1; echo \$?; exit")
	[[ $output == 0 ]] || echo "$output"
	[[ ${output##*$'\n'} == 0 ]]
}

# serve WHERE COMMAND...: leave it running, and wait until it has a Homa socket.
serve() {
	# shellcheck disable=SC2016
	"$1" bash -c '"$@" </dev/null >/dev/null 2>&1 &
		for _ in {1..300}; do
			for fd in /proc/$!/fd/*; do
				[[ -S $fd ]] && exec sleep 1
			done
			sleep 0.2
		done; exit 1' - "${@:2}"
}

# prints COUNT PATTERN COMMAND...: their programs exit with 0 even on errors.
prints() {
	local output status

	output=$("${@:3}" 2>&1)
	status=$?
	echo "$output"
	((status == 0 && $(grep -cE "$2" <<<"$output") >= $1)) &&
		! grep -E 'FATAL|ERROR|Error in send|Bad value|Couldn' <<<"$output"
}

# their_test TEST COUNT PATTERN [OPTION...]
their_test() {
	check "their homa_test on our module: $1${4:+ ${*:4}}" prints "$2" "$3" \
		here timeout 120 "$THEIR/homa_test" node1:4000 --count 20 \
		--length 5000 "${@:4}" "$1"
}

# cp_node_talks WHERE PROGRAM SERVER_NODE PORT [OPTION...]
cp_node_talks() {
	# shellcheck disable=SC2016
	prints 1 'clients: .* P50 [0-9.]*[1-9]' "$1" timeout 120 bash -c \
		'{ echo client "${@:2}"; sleep 4; echo exit; } | "$1"' - "$2" \
		--first-server "$3" --first-port "$4" --workload w3 \
		--client-max 4 "${@:5}"
}

their_programs() {
	must serve also_here "$THEIR/server" --port 4000 --validate
	must serve also_here "$THEIR/cp_node" server --first-port 4100
	their_test invoke 1 'with 5000 bytes, seed 12345'
	their_test invoke 1 'with 1000000 bytes, seed 12345' --length 1000000
	their_test send 1 'sendmsg succeeded'
	their_test rtt 1 '^P50:'
	their_test private 3 'with 5000 bytes, seed 12345'
	their_test stream 1 '^Homa throughput'
	their_test wmem 20 '^Sent request'
	their_test wmem_poll 20 '^Poll succeeded with mask 0x4'
	their_test poll 1 'returned 5000 bytes from port 500'
	their_test shutdown 2 'after transport endpoint shutdown'
	their_test set_buf 1 '^$'
	their_test ioctl 1 '^P50:'
	their_test read 1 '^P50:'
	check "their cp_node on our module" \
		cp_node_talks here "$THEIR/cp_node" 1 4100
}

lose() {
	local port

	for port in port0 eth0; do
		on switch tc qdisc replace dev "$port" root netem \
			limit 100000 loss "$1%" || return
	done
}

echoes() {
	local run=(homa_test client --sizes "$SIZES" --count 1 --timeout 120)

	check "we call, IPv4, $1" here "${run[@]}" node1:4004
	check "we call, IPv6, $1" here "${run[@]}" node1-6:4006
	check "they call, IPv4, $1" there "${run[@]}" node0:4004
	check "they call, IPv6, $1" there "${run[@]}" node0-6:4006
}

between_modules() {
	local where

	for where in here there; do
		must serve "$where" homa_test server -4 --port 4004
		must serve "$where" homa_test server -6 --port 4006
	done
	echoes "no loss"
	must lose 5
	echoes "5% loss"
	check "the loss made us resend" metric_is node0 resent_packets -gt 0
	check "and ask for resends" metric_is node0 packets_sent_RESEND -gt 0
	must lose 0
}

between_cp_nodes() {
	must serve here cp_node server --first-port 4100
	must serve there "$THEIR/cp_node" server --first-port 4100
	check "our cp_node calls theirs" cp_node_talks here cp_node 1 4100
	check "their cp_node calls ours" \
		cp_node_talks there "$THEIR/cp_node" 0 4100
}

must fabric_wire hosts=2
their_programs
must fabric_wire hosts=2
must join_in_place_of port1
must wait_for there true >/dev/null 2>&1
between_modules
between_cp_nodes
check "none of their packets was malformed" metric_is node0 short_packets -eq 0
check "nor failed a checksum" metric_is node0 checksum_errors -eq 0
finish

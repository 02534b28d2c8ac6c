#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The library, its examples and the tracepoints, over loopback.
# shellcheck disable=SC2317
# guest: --kernel stock
. tests/rig/tap.sh

CASES=tests/progs/libhoma/cases

mapfile -t names < <("$CASES")
must test "${#names[@]}" -gt 0
for name in "${names[@]}"; do
	check "$name" timeout 120 "$CASES" "$name"
done

is_served() { homactl sockets | grep -q ":$1 .*server"; }
says_hello() { [[ $(examples/echo_client "$1" hello) == hello ]]; }

echoes_input() {
	head -c 3000000 /dev/urandom >/tmp/input &&
		examples/echo_client ::1 </tmp/input >/tmp/output && cmp /tmp/input /tmp/output
}

# The header says 2,000,000 bytes each way, and zeros follow it.
finds_corruption() {
	{ printf '\x80\x84\x1e\x00%.0s' 1 2; head -c 1999992 /dev/zero; } |
		examples/echo_client 127.0.0.1 >/dev/null
	kill "$server"
	! wait "$server" && grep -x '1 requests, 1 corrupt' /tmp/served
}

stops_after() {
	kill "$server" && wait "$server" && grep -x "served $1 requests" /tmp/served
}

# traced COMMAND...: its events, without times and ids, into /tmp/events.
traced() {
	local tracing=/sys/kernel/tracing

	: >"$tracing/trace"
	echo 1 >"$tracing/events/homa/enable" || return
	"$@"
	echo 0 >"$tracing/events/homa/enable"
	sed -n 's/.*: homa_\([a-z_]*\): /\1 /p' "$tracing/trace" | tee /tmp/events
}

# tells EVENT...: the first RPC had these events, in this order.
tells() {
	local event id line

	exec 3</tmp/events
	read -ru 3 _ id _
	for event; do
		while read -ru 3 line || { echo "no $event"; return 1; }; do
			[[ $line == "${event%% *} $id "* && $line == *"${event#* }"* ]] && break
		done
	done
}

an_echo_is_traced() {
	traced homa_test -s 200k -n 1 &&
		tells 'rpc_send client' 'packet_out DATA offset=0' 'packet_in DATA' \
			'rpc_create server' 'rpc_complete rx=200000/200000/200000' \
			'rpc_deliver server' 'rpc_send server' 'rpc_complete client' \
			'rpc_end client'
}

a_failure_is_traced() {
	traced homa_test client 127.0.0.1 -s 1 &&
		tells 'packet_drop no_socket_drops' 'rpc_fail error=-107'
}

a_stall_is_traced() {
	local deaf

	tests/progs/libhoma/deaf_server &
	deaf=$!
	wait_for is_served 4001 || return
	traced fill_pool
	kill "$deaf"
	grep '^rpc_stall .* server port=4001' /tmp/events &&
		grep '^rpc_probe .* client' /tmp/events
}

fill_pool() {
	homa_test client 127.0.0.1:4001 -s 1M -c 3 -t 0 &
	wait_for grep -q 'homa_rpc_stall' /sys/kernel/tracing/trace &&
		wait_for grep -q 'homa_rpc_probe.*client' /sys/kernel/tracing/trace &&
		homactl rpcs >/tmp/rpcs && homactl peers >/tmp/peers
	kill "$!"
}

check "tracepoints tell an echo's story" an_echo_is_traced
check "and a failure's" a_failure_is_traced
check "and a full pool's" a_stall_is_traced
check "homactl showed that RPC" grep ':4001 .* server .* pool$' /tmp/rpcs
check "and its peer" grep '^127.0.0.1 ' /tmp/peers

check "echo_client names a missing server" \
	fails_with 'no server on that port' examples/echo_client 127.0.0.1 hello

examples/echo_server &
server=$!
must wait_for is_served 4000
check "echo_client and echo_server talk over IPv4" says_hello 127.0.0.1
check "and over IPv6" says_hello ::1
check "echo_server returns a long message" homa_test client ::1 -s 200k -n 1
check "and a large one, from standard input" echoes_input
kill "$server"
wait "$server"

echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/small
echo 32M >/sys/fs/cgroup/small/memory.max
(echo 0 >/sys/fs/cgroup/small/cgroup.procs && exec examples/echo_server) &
server=$!
must wait_for is_served 4000
check "in a small cgroup it takes large requests a few at a time" \
	homa_test client 127.0.0.1 -s 3M -n 20 -c 20
check "and refuses one that would not fit" \
	fails_with 'too long' homa_test client 127.0.0.1 -s 40M -n 1
kill "$server"
wait "$server"

examples/bulk_server &
server=$!
must wait_for is_served 4000
check "bulk_server echoes batches of every size" \
	homa_test client 127.0.0.1 -s 100,100k,100001,3M -n 8 -c 8
kill "$server"
wait "$server"

check "homa_test echoes 16M" homa_test -s 1000001,16M -n 2 -c 2
homa_test server --limit 3M >/tmp/served &
server=$!
must wait_for is_served 4000
check "its server names the flag for a longer request" \
	fails_with 'raise its --limit' homa_test client 127.0.0.1 -s 3000001
check "and finds a wrong byte in a large one" finds_corruption
kill "$server" 2>/dev/null
wait "$server"

# With so little send memory, replies must wait for EPOLLOUT.
usual=$(sysctl -n net.homa.wmem_max)
must sysctl -q net.homa.wmem_max=100000
examples/epoll_server >/tmp/served &
server=$!
must wait_for is_served 4000
must sysctl -q "net.homa.wmem_max=$usual"
check "epoll_server answers more than its send memory holds" \
	homa_test client 127.0.0.1 -s 100,70k -n 20 -c 20
check "it never sees a large request" fails_with 'too long' homa_test client 127.0.0.1 -s 2M
check "and ends on SIGTERM" stops_after 40
finish

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The key-value examples: each server, in C and in Python, against each client.
# shellcheck disable=SC2317
# guest: --kernel stock
. tests/rig/tap.sh

export PYTHONPATH=$PWD/build/python
declare -A SUFFIX=([C]='' [Python]=.py)
PORT=4000

# start LANGUAGE: a server, whose id is left in $server.
start() {
	: >/tmp/ready
	"examples/kv_server${SUFFIX[$1]}" "$PORT" /tmp/store >>/tmp/ready &
	server=$!
	wait_for grep -qx ready /tmp/ready
}

# kv LANGUAGE ARGUMENT...
kv() { "examples/kv_client${SUFFIX[$1]}" 127.0.0.1 "$PORT" "${@:2}"; }

ends_cleanly() { kill "$1" && wait "$1"; }
is_stopped() { ! grep -L '^State:.*stopped' /proc/"$server"/task/*/status | grep -q .; }
has_no_requests() { [[ $(homactl rpcs --json) != *'"server"'* ]]; }
has_read_a_request() { homactl rpcs | grep -q ' server .* reply$'; }

# stores WRITER READER FILE
stores() { kv "$1" put key <"$3" && kv "$2" get key >/tmp/got && cmp "$3" /tmp/got; }

# The request expires while the server is stopped, and must then do nothing.
misses_deadline() {
	local status=0

	kill -STOP "$server"
	wait_for is_stopped && fails_with deadline kv "$1" put late 200 <<<late &&
		wait_for has_no_requests || status=1
	kill -CONT "$server"
	((status == 0)) && fails_with 'no such key' kv "$1" get late 60000
}

# restarts_as LANGUAGE: while the old server is stuck in a get, on a FIFO.
restarts_as() {
	local old=$server stuck

	mkfifo /tmp/store/fifo
	kv "$1" get fifo >/tmp/stuck 2>&1 &
	stuck=$!
	wait_for has_read_a_request && start "$1" && kill "$old" &&
		wait_for kv C put key 1000 </dev/null && kill -0 "$old" || return
	timeout 60 tee /tmp/store/fifo </dev/null
	wait "$stuck"
	rm /tmp/store/fifo
	# The C server cannot seek in a FIFO, and answers so.
	wait "$old" && ! grep -v 'cannot read the value' /tmp/stuck
}

calls_until_told() {
	local n=0

	while [[ ! -e /tmp/enough ]]; do
		((++n))
		kv C put count <<<"$n" && [[ $(kv C get count) == "$n" ]] || return
		echo "$n" >/tmp/calls
	done
}

makes_more_calls() { rm -f /tmp/calls && wait_for test -s /tmp/calls; }

rolls_under_load() {
	local load old language status=0

	calls_until_told &
	load=$!
	for language in Python Python C; do
		old=$server
		start "$language" && ends_cleanly "$old" && makes_more_calls || status=1
	done
	touch /tmp/enough
	wait "$load" && return "$status"
}

mkdir /tmp/store
head -c 16M /dev/urandom >/tmp/C
{ tail -c +2 /tmp/C; echo; } >/tmp/Python

must start C
for pair in C:Python Python:C; do
	this=${pair%:*} next=${pair#*:}
	for client in C Python; do
		name="$this server, $client client"
		check "$name: 16 MB" stores "$client" "$client" "/tmp/$client"
		check "$name: a deadline" misses_deadline "$client"
	done
	check "$this server: an empty value" stores Python C /dev/null
	check "$this server: a bad key" fails_with 'bad key' kv C get ../C
	check "$this server: finishes its call, and the $next one takes over" restarts_as "$next"
done
check "restarts under load fail no call" rolls_under_load
check "the last server ends on SIGTERM" ends_cleanly "$server"
check "and a client then says so" fails_with 'no server' kv Python get key
finish

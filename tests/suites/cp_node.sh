#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# cp_node between two hosts, over Homa and over TCP.
# shellcheck disable=SC2317
# guest: --kernel stock
. tests/rig/fabric.sh
. tests/rig/tap.sh

must fabric_pair

serve() {
	local log=/tmp/server.$((++servers))

	spawn node1 cp_node server "$@" >"$log"
	wait_for grep -q listening "$log"
}

client() { on node0 cp_node client --servers node1 "$@"; }

# column NUMBERS FILE: those columns of a samples file, in order of due time.
column() { grep -v '^#' "$2" | sort -n | cut -d' ' -f"$1"; }

open_loop() {
	client --workload w2 --gbps 0.0002 --client-max 1000 --duration 1 \
		--samples "/tmp/$1" "${@:2}" | grep 'summary: .* 0 failed' &&
		diff <(column 4 "/tmp/$1") <(column 5 "/tmp/$1")
}

same_arrivals() { diff <(column 1,4 "/tmp/$1") <(column 1,4 "/tmp/$2"); }

other_arrivals() {
	open_loop other --seed 8 && ! same_arrivals homa other
}

# 0.0004 Gbit/s for a second is 50,000 bytes.
offers_stated_load() {
	client --workload 1000 --gbps 0.0004 --client-max 1000 --duration 1 |
		grep 'summary: 50 RPCs'
}

# responses BYTES FLAG...: two RPCs each get a response of that length.
responses() {
	client --count 2 --samples /tmp/two "${@:2}" &&
		diff <(column 5 /tmp/two) <(printf '%s\n' "$1" "$1")
}

# A header for 2,000,000 bytes, and zeros where the noise should be.
zeros() { printf '\x80\x84\x1e\x00'; head -c 1999996 /dev/zero; }

homa_finds_zeros() {
	zeros | on node1 examples/echo_client 127.0.0.1 >/dev/null
	wait_for grep 'bad Homa request' /tmp/server.1
}

tcp_finds_zeros() {
	grep 'wrong bytes' /tmp/server.5 && return 1
	zeros | on node1 bash -c 'cat >/dev/tcp/127.0.0.1/4300'
	wait_for grep 'wrong bytes' /tmp/server.5
}

# As cperf does: commands on standard input, then the log and the dump.
scripted() {
	local line='^[0-9]{10}\.[0-9]{9} trial clients: [0-9.]+ Kops/sec, .* P50 '

	{
		echo log --file /tmp/node.log --level normal
		echo client --id 0 --servers 0,1 --workload 500 --exp trial \
			--gbps 0.0001
		wait_for grep -sqE "$line" /tmp/node.log
		printf '%s\n' 'dump_times /tmp/times trial' 'stop clients' exit
	} | on node0 cp_node >/tmp/prompts || return
	cat /tmp/prompts /tmp/node.log
	[[ $(</tmp/prompts) == '% % % % % ' ]] &&
		grep -E "$line" /tmp/node.log &&
		grep 'cp_node exiting' /tmp/node.log &&
		grep -qE '^     500 [ 0-9]{9}\.[0-9]{2}$' /tmp/times
}

must serve --ipv6 --ports 2 --verify
must serve --ipv6 --protocol tcp
must serve --first-port 4100 --reply-bytes 20000
must serve --first-port 4300 --verify --reply-bytes 3M
must serve --first-port 4300 --verify --reply-bytes 3M --protocol tcp
must serve --first-port 4400
must serve --first-port 4400 --protocol tcp

check "open loop over Homa" open_loop homa --seed 7
check "open loop over a TCP pool" open_loop tcp --seed 7 --protocol tcp --pool 4
check "a seed gives both protocols the same arrivals" same_arrivals homa tcp
check "another seed gives others" other_arrivals
check "the run carries the stated load" offers_stated_load
for protocol in homa tcp; do
	check "$protocol: 1,000,000 bytes over IPv6" responses 1000000 \
		--protocol "$protocol" --workload 1000000 --servers fd00::2
	check "$protocol: 16M, two at once" responses 16000000 \
		--protocol "$protocol" --workload 16M --client-max 2 --verify \
		--first-port 4400
	check "$protocol: large requests are verified" responses 3000000 \
		--protocol "$protocol" --workload 4.5M --first-port 4300 --reply-bytes 3M
	check "$protocol: one way" responses 100 \
		--protocol "$protocol" --workload 5000 --one-way
	check "$protocol: no server" fails_with 'ERROR: .*node1' \
		client --protocol "$protocol" --first-port 4200 --count 1
done
check "homa: wrong filler is found" homa_finds_zeros
check "tcp: wrong filler is found" tcp_finds_zeros
check "a burst with long replies" responses 20000 \
	--first-port 4100 --reply-bytes 20000 --burst 2
check "commands, prompts, log lines and dump_times" scripted
check "an unknown flag is named" fails_with "'--gpbs'" client --gpbs 1
check "so is a bad value" fails_with "--gbps .*'fast'" client --gbps fast
finish

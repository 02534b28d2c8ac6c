#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# guest: none
# The benchmark's report, on samples whose figures are known.
# shellcheck disable=SC2317
. tests/rig/tap.sh

logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT
out=build/bench/logs

# samples FILE: from lines of "REQUEST_BYTES MICROSECONDS [ERRNO]". Each is sent late.
samples() {
	mkdir -p "$(dirname "$logs/$1")"
	awk 'BEGIN { print "# cp_node samples, format 1" }
	     { printf "%d %d %d %d 50 0 %d\n", NR, NR + 500, NR + $2 * 1000, $1, $3 }
	' >"$logs/$1"
}

# cell TABLE ROW COLUMN VALUE
cell() {
	jq -c ".tables[$1]" "$out/result.json"
	jq -e ".tables[$1].rows[$2][$3] == $4" "$out/result.json"
}

printf '%s\n' '100 3' '100 2' '400000 30' '800000 70' | samples unloaded/a.samples
seq -f '100 %g' 1 50 | samples homa/a.samples
{
	seq -f '100 %g' 51 100
	printf '%s\n' '600000 150' '5000 9 110'
} | samples homa/b.samples

# Host 1's short request preempts host 0's at their server; host 2's meets neither.
ideal_is_srpt() {
	PYTHONPATH=bench python3 -B - <<-EOF
		from ideal import Fabric, Sample, replay
		def client(due, packets, server):
		    return [Sample(due, 0, 0, 1424 * packets, 50, server, 0)]
		done = replay([client(0, 10, 2), client(1000, 2, 2), client(0, 3, 0)],
		              Fabric(mbps=12112, rtt_us=1))
		print(done)
		assert {s.request // 1424: s.done for s in done} == {2: 4000, 3: 4000, 10: 13000}
	EOF
}

# 48 connections at 50 ms take 2.4 s, and the start time is rounded down.
pool_can_connect() {
	PYTHONPATH=bench python3 -B - <<-EOF
		from workloads import Fabric, Load
		from traffic import TRANSPORTS, lead_seconds
		row = Load("w2", Fabric(rtt_us=50_000)).row(TRANSPORTS["cubic-pool"], 4)
		assert lead_seconds(row) - 1 > 2.4, lead_seconds(row)
	EOF
}

check "the ideal network serves the shortest first" ideal_is_srpt
check "a pool on a slow fabric has time to connect" pool_can_connect
check "a report from logs" bench/run --logs "$logs"
check "it pools the hosts" cell 0 0 1 102
check "it counts failures" cell 0 0 2 1
check "times run from when a request was due" cell 0 0 3 50
check "P99 is by nearest rank" cell 0 0 4 99
check "slowdown is over the best unloaded time" cell 1 0 2 25
check "unloaded times are interpolated" cell 1 0 6 3
check "the plot has the row" grep -q '>homa<' "$out/logs-p99.svg"

echo '1 2 3' >>"$logs/homa/a.samples"
check "a truncated line is named" fails_with a.samples:52 bench/run --logs "$logs"
: >"$logs/homa/a.samples"
check "so is an empty file" fails_with 'a.samples lacks' bench/run --logs "$logs"
rm -r "$logs/unloaded" "$logs/homa/a.samples"
check "and a missing baseline" fails_with unloaded/ bench/run --logs "$logs"
finish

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
	jq -en "input.tables[$1].rows[$2][$3] == $4" "$out/result.json"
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

# A frame of each form, whose payload is 1,000 bytes.
frames_are_decoded() {
	PYTHONPATH=bench python3 -B - <<-'EOF'
		from capture import Packet, decode
		def homa(kind, resent):
		    return f"80000fa0 {'00' * 7} {kind} {'00' * 36} {resent} {'00' * 7}"
		def ipv4(protocol):
		    return f"0800 45 {'00' * 8} {protocol} {'00' * 10}"
		def read(*parts):
		    head = bytes(12) + bytes.fromhex("".join(parts))
		    return decode(7, len(head) + 1000, head)
		assert read(ipv4("92"), homa("10", "01")) == Packet(7, 1090, 1000, 32768, 4000, 0, True)
		assert read(ipv4("92"), homa("11", "00")) == Packet(7, 1090)
		found = read(ipv4("11"), "c003103200000000", homa("10", "00"))
		assert found == Packet(7, 1098, 1000, 32768, 4000, 49155), found
		found = read("86dd 6e00c005 0000 92", "00" * 33, homa("10", "00"))
		assert found == Packet(7, 1110, 1000, 32768, 4000, 49157), found
		found = read(ipv4("06"), "80000fa0", "00" * 8, "80", "00" * 19)
		assert found == Packet(7, 1066, 1000, 32768, 4000), found
	EOF
}

# 1,000 bytes come every microsecond, but every fourth one from 300 to 700.
capture_is_timed() {
	PYTHONPATH=bench python3 -B - <<-EOF
		from capture import Capture, Packet
		times = [*range(300), *range(300, 700, 4), *range(700, 1000)]
		sent = Capture(10**9, [Packet(10**9 + 1000 * us, 1090, 1000) for us in times])
		def turn(start, end, old, new):
		    return round(1e6 * sent.turning_point(start / 1e6, end / 1e6, old, new))
		assert turn(100, 600, 1e9, 25e7) == 300
		assert turn(400, 1000, 25e7, 1e9) == 700
		assert turn(0, 250, 1e9, 25e7) >= 249, "a change that never came"
		assert sent.percent_outside(500, range(0, 300)) == 100 * 250 / 700
	EOF
}

# Each TCP is the best at something, and Homa is 6% behind in one operation.
mpi_is_judged() {
	PYTHONPATH=bench python3 -B - <<-'EOF'
		from results import Result
		from scenarios.mpi import LOADED, OPERATIONS, STEP, Figures, report
		def row(usual, special):
		    times = dict.fromkeys(OPERATIONS, [usual] * 4) | special
		    return Figures.parse("".join(
		        f"time {name} {size} {' '.join(f'{us}e-6' for us in values)}\n"
		        f"idle step {STEP[1]} 0\n" for (name, size), values in times.items()))
		odd, result = OPERATIONS[5], Result()
		report(result, {
		    "homa": row(100, {odd: [50, 56], STEP: [90, 90], LOADED: [5] * 98 + [10, 99]}),
		    "cubic": row(99, {STEP: [100, 100], LOADED: [1] * 98 + [900] * 2}),
		    "tuned": row(200, {odd: [50, 50], STEP: [300, 300], LOADED: [120] * 100})})
		found = [(round(target.value, 3), target.met) for target in result.targets]
		assert found == [(1.06, False), (0.9, True), (12, True)], found
	EOF
}

check "MPI is judged against the best TCP at each figure" mpi_is_judged
check "captured frames give their payload, ports and path" frames_are_decoded
check "a capture shows when a rate changed, and what missed a window" capture_is_timed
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

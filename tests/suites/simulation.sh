#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The packet-level simulation, on runs whose results can be worked out.
# guest: none
# shellcheck disable=SC2317,SC2016
. tests/rig/tap.sh

out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

# sim NAME FLAG...: by default 4 hosts, 25 Gbit/s, 8 us, and 10 ms of W4 at 77%.
sim() { bench/sim/sim --out "$out/$1" "${@:2}"; }

# samples NAME: lines of "REQUEST_BYTES NS".
samples() { awk '!/^#/ { print $4, $3 - $1 }' "$out/$1"/*.samples; }

# peak NAME KIND COLUMN
peak() { awk -v k="$2" -v c="$3" '$1 == k && $c > m { m = $c } END { print m + 0 }' "$out/$1/peaks"; }

short_p99() {
	samples "$1" | awk '$1 <= 1400 { print $2 }' | sort -n |
		awk '{ ns[NR] = $1 } END { print ns[int(NR * 0.99)] }'
}

# within VALUE LEAST MOST
within() {
	echo "$1 should be from $2 to $3"
	[[ $1 ]] && (($2 <= $1 && $1 <= $3))
}

repeats() { sim again && diff -r "$out/usual" "$out/again"; }
seeds_differ() { sim other --seed 2 && [[ $(samples usual) != "$(samples other)" ]]; }

# all_answered HOSTS FLAG...: a request of 20,000 bytes and its reply take 21,490
# on the wire, so 77% of 25 Gbit/s for 2 ms is 224 of them.
all_answered() {
	sim "all$1" --hosts "$@" --workload 20000 --seconds 0.002 &&
		within "$(samples "all$1" | grep -c '^20000 ')" $((224 * $1)) $((224 * $1))
}

# lone BYTES NS FLAG...: a ping on the way may add 20 ns.
lone() {
	sim lone --unloaded --workload "$1" "${@:3}" &&
		within "$(samples lone | awk 'END { print $2 }')" $(($2 - 2)) $(($2 + 22))
}

priorities_help() {
	within "$(short_p99 usual)" 8000 12000
}

one_queue_stays_short() {
	sim fifo --queues 1 --warmup 0.004 && within "$(short_p99 fifo)" 12000 24000
}

# One path would leave three of the spines idle, and could carry only a quarter.
sprays() {
	sim spray --unloaded --workload 1000000 --hosts 2 --racks 2 --warmup 0.005 &&
		within "$(samples spray | awk 'END { print $2 }')" 340000 680000
}

marks_shorten_queues() {
	local core=(--hosts 8 --racks 2 --oversubscription 4 --share 0.5)

	sim marked "${core[@]}" && sim unmarked "${core[@]}" --ecn 0 &&
		within "$(peak unmarked to_spine 5)" 0 0 &&
		within "$(peak marked rack 3)" 1 $(($(peak unmarked rack 3) - 1))
}

must make -s -C bench/sim
must sim usual
check "a seed gives the same output again" repeats
check "another seed does not" seeds_differ
check "every RPC is answered on one switch" all_answered 4
check "and across racks" all_answered 12 --racks 3
check "a lone packet takes the round trip" lone 1000 8000
check "also across racks" lone 1000 6000 --racks 2 --rtt-us 6

# It is 703 frames with 90 bytes of headers, of which the bucket passes 1,600 bytes
# at once. A byte takes 0.32 ns.
check "a lone long message fills the link" \
	lone 1000000 $((8000 + (1000000 + 703 * 90 - 1600) * 32 / 100))
check "with eight queues the short P99 is within 1.5 round trips" priorities_help
check "with one it is longer, but within three" one_queue_stays_short
check "a switch holds at least its fullest port, and at most all four" \
	within "$(peak usual rack 3)" $(($(peak usual to_host 3) + 1)) \
	$((4 * $(peak usual to_host 3)))
check "a message is sprayed over the spines" sprays
check "ECN shortens the queues of a full core" marks_shorten_queues

check "an unknown flag is refused" fails_with "no flag --speed" sim bad --speed 1
check "so is a number out of range" fails_with "--queues .* 1 to 8" sim bad --queues 9
check "a fraction of a host" fails_with "--hosts takes a whole" sim bad --hosts 2.5
check "a missing value" fails_with "--share takes a number" sim bad --share
check "an unknown workload" fails_with "w1 to w5" sim bad --workload w9
check "uneven racks" fails_with "4 hosts do not fill 3 racks" sim bad --racks 3
check "no folder" fails_with "--out must name" bench/sim/sim
check "and one that cannot be made" fails_with "No such file" sim missing/folder
finish

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# What a fabric of four equal paths sees: spraying, priorities and ECN.
# guest: --kernel stock --clock icount
. tests/rig/echo.sh

PCAP=/tmp/paths.pcap
LONG=(--sizes 1000000 --count 2)

# uplinks: the bytes that leaf0 has sent on each path.
uplinks() { fabric_stats | awk '$1 == "leaf0" && $2 ~ /^up/ { print $3 }'; }

# shares HOST: echo, and print each path's share of the bytes, in percent.
shares() {
	local before

	before=$(uplinks)
	echoes node0 "$1" "${LONG[@]}" >&2 || return
	paste <(echo "$before") <(uplinks) | awk '
		{ total += sent[NR] = $2 - $1 }
		END { for (k = 1; k <= NR; k++) print int(100 * sent[k] / total) }'
}

# uses_paths COUNT HOST: those that carry a tenth or more.
uses_paths() {
	shares "$2" | awk -v count="$1" '
		{ print; used += $1 >= 10 }
		END { exit used != count }'
}

# A sender that ignored the loss would go on offering the path a quarter. It
# learns label by label, so how soon it is done depends on the size of its bursts.
avoids_dead_path() {
	local offered

	fabric_path 0 0 loss 100% && echoes node0 "$1" -s 50 -n 20 || return
	for _ in {1..12}; do
		offered=$(dead_frames)
		echoes node0 "$1" -s 1000000 -n 4 || return
		offered=$(($(dead_frames) - offered))
		echo "$offered of about 450 frames went to the dead path"
		((offered >= 20)) || return 0
	done
	return 1
}

dead_frames() {
	on leaf0 tc -s qdisc show dev up0 | awk '$1 == "Sent" { print $7 + 0; exit }'
}

# capture HOST: both ways at the client's port, for short and long echoes.
capture() {
	local tcpdump

	rm -f "$PCAP"
	spawn leaf0 tcpdump -Z root -i port0 -s 128 -B 8192 --immediate-mode -U \
		-w "$PCAP" 2>/dev/null
	tcpdump=$!
	wait_for test -e "$PCAP" && echoes node0 "$1" -s 50,300000 >/dev/null || return
	sleep 0.1
	kill "$tcpdump"
	wait "$tcpdump"
}

seen() { tcpdump -Z root -nr "$PCAP" "$1" | grep -m3 .; }
only() { seen "$1" && ! seen "($1) and not ($2)"; }

# headers NAME HOST TOS TYPE LENGTH: the last three are those fields in tcpdump's terms.
headers() {
	local data="$4 = 0x10" grant="$4 = 0x11" priority="$3 >> 5"

	must capture "$2"
	check "$1: DATA is ECN-capable" only "$data" "$3 & 3 = 2"
	check "$1: grants have the top priority" only "$grant" "$priority = 7"
	check "$1: short messages have a high one" \
		only "$data and $5 = 50" "$priority >= 6"
	check "$1: scheduled bytes have a low one" seen "$data and $priority < 4"
}

spraying() {
	must setting spray=1 node0 node1
	check "$1: a message takes all four paths" uses_paths 4 "$2"
	must setting spray=0 node0 node1
	check "$1: with spray=0 it takes one" uses_paths 1 "$2"
	must setting spray=1 node0 node1
}

answers_natively() {
	capture node1 && seen 'ip proto 146 and src node1' && ! seen udp
}

# Jumbo frames, because the emulator spends its time on each frame.
must fabric_leaf_spine mtu=9000
must echo_server node1
check "native IPv4 takes one path" uses_paths 1 node1
spraying "native IPv6" node1-6
headers "native IPv4" node1 'ip[1]' 'ip[31]' 'ip[48:4]'
headers "native IPv6" node1-6 '((ip6[0:2] >> 4) & 0xff)' 'ip6[51]' 'ip6[68:4]'

must setting udp_port=4146 node1
check "a native request gets a native response" answers_natively
must setting udp_port=4146 node0
spraying "UDP in IPv4" node1
spraying "UDP in IPv6" node1-6
headers "UDP in IPv4" node1 'ip[1]' 'ip[39]' 'ip[56:4]'
headers "UDP in IPv6" node1-6 '((ip6[0:2] >> 4) & 0xff)' 'ip6[59]' 'ip6[76:4]'

check "UDP in IPv4: traffic leaves a dead path" avoids_dead_path node1
must setting udp_port=0 node0
check "native IPv6: traffic leaves a dead path" avoids_dead_path node1-6
finish

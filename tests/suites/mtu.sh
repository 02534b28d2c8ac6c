#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Paths that drop large packets, and send no ICMP error.
# guest: --kernel stock --clock icount
# shellcheck disable=SC2317
. tests/rig/containers.sh

# Loading a locale is much of the cost of starting a program.
export LANG=C

# Each is the first call between its hosts, so the size has to be found for it.
FIRST_CALLS=(5000/50 50/5000 100000/50 50/100000)
LONG=200000

# A port on which a long message lasts for about a second.
SLOW='rate 2mbit limit 12'

# How far below the true size the size that is found may be.
SLACK=32

# sent PORT: what the switch has sent there, in $bytes and $frames.
sent() {
	local fields

	while read -ra fields; do
		[[ ${fields[0]} == "$1:" ]] && bytes=${fields[9]} frames=${fields[10]} && return
	done <"/proc/$switch_pid/net/dev"
}

# frames_average LEAST MOST PORT ARGUMENT...: of the IP packets that those calls send there.
frames_average() {
	local bytes frames before average

	sent "$3" && before=("$bytes" "$frames") && calls "${@:4}" && sent "$3" || return
	average=$(((bytes - before[0]) / (frames - before[1]) - 14))
	echo "packets average $average bytes"
	((average >= $1 && average <= $2))
}

# found NODE PEER_ID: the sizes that it has for that peer's two present addresses.
found() {
	local line peers answer='' member='"path_mtu": *([0-9]+)'
	local ours="\"(10\.1\.$subnet\.$2|fd01:$subnet::$2)\""

	peers=$(on "$1" homactl -j peers) || return
	while IFS= read -rd '}' line; do
		[[ $line =~ $ours ]] || continue
		[[ $line =~ $member ]] && answer+=" ${BASH_REMATCH[1]}" || answer+=' none'
	done <<<"$peers"
	echo "$answer"
}

# has_found NODE PEER_ID SIZE|none
has_found() {
	local size sizes

	read -ra sizes < <(found "$1" "$2")
	echo "$1 has found: ${sizes[*]}"
	((${#sizes[@]} == 2)) || return
	for size in "${sizes[@]}"; do
		[[ $size == "$3" ]] && continue
		[[ $size != none && $3 != none ]] && ((size <= $3 && size >= $3 - SLACK)) || return
	done
}

# first_calls ROUTE...
first_calls() {
	local sizes

	for sizes in "${FIRST_CALLS[@]}"; do
		afresh dual_calls -s "$sizes" "$@" || return
	done
}

# finds SIZE [ARGUMENT...]: both ends do, and then fill their packets.
finds() {
	afresh dual_calls -s 30000/30000 -n 3 -p 500 "${@:2}" node0,node1 &&
		has_found node0 2 "$1" && has_found node1 1 "$1" &&
		frames_average $(($1 * 9 / 10)) "$1" port1 -s "$LONG/50" node0,node1
}

grows_back() {
	switch_drops && dual_calls -s 20000/20000 -n 20 -p 10000 node0,node1 &&
		has_found node0 2 none && has_found node1 1 none &&
		frames_average 4500 9000 port1 -s "$LONG/50" node0,node1
}

# narrows PHASE SIZES: in the middle of a message, once its size has been reduced before.
narrows() {
	local rule='add rule bridge drops forward meta length gt 1300 drop'

	switch_drops 'meta length gt 4000' && afresh dual_calls -s 9000/9000 node0,node1 &&
		dual_calls -s "$2" -d "$1:nsenter --net=/run/netns/switch nft $rule" node0,node1
}

# netem WORD...: on both ports of the switch.
netem() { printf "qdisc replace dev %s root netem $*\n" port0 port1 | on switch tc -batch -; }

loss_is_not_a_black_hole() {
	netem loss 20% && afresh dual_calls -s 8000/8000,50000/50000 -n 10 node0,node1 &&
		netem loss 0% && dual_calls -s 20000/20000 -n 3 -p 1000 node0,node1 &&
		has_found node0 2 none && has_found node1 1 none
}

outage_is_not_a_black_hole() {
	local tc='nsenter --net=/run/netns/switch tc qdisc replace dev port1 root netem'

	netem "$SLOW" && afresh dual_calls -s "$LONG/50" \
		-d "request:$tc loss 100% && sleep 2 && $tc loss 0% $SLOW" node0,node1 &&
		dual_calls -s 20000/50 -n 3 -p 1000 node0,node1 && has_found node0 2 none
}

must containers_up hosts=3 mtu=9000
must container a host 9000
must spare_addresses 60 host node0 node1 node2
must on node2 ip link set eth0 mtu 1500
must on switch ip link set port2 mtu 1500
spawn switch sleep infinity
switch_pid=$!

for way in native UDP; do
	[[ $way == native ]] || must everywhere udp_port=4146
	must switch_drops
	check "$way: a host at 9000 calls one at 1500 on its bridge, and is called by it" \
		first_calls node0,node2 node2,node1
	check "$way: so does a container behind masquerade" \
		afresh dual_calls -s 5000/5000,100000/100000 a,node2

	must switch_drops 'meta length gt 1337'
	check "$way: calls cross a narrow middle" first_calls node0,node1
	check "$way: the size that is found is about the true one" finds 1337
	check "$way: it grows back once the path is mended" grows_back

	must switch_drops 'meta length gt 4321'
	must netem loss 5%
	check "$way: calls cross it with loss too" \
		afresh dual_calls -s 5000/5000,100000/100000 -c 2 node0,node1
	must switch_drops
	check "$way: loss alone leaves no reduced size" loss_is_not_a_black_hole
done
check "nor does an outage" outage_is_not_a_black_hole
must netem "$SLOW"
check "a path narrows again during a request" narrows request "$LONG/50"
check "and during a response" narrows response "50/$LONG"
must netem rate 0 limit 1000

must switch_drops 'meta length gt 1280'
check "large messages cross the least MTU of IPv6" \
	afresh calls -s 2000000/2000000 node0,node1-6
check "calls with short deadlines find the size" afresh hurried_calls 20 -s 5000/5000 node0,node1
must firewall node0 reject
check "a client finds the size and a way through its firewall at once" first_calls node0,node1
must switch_drops

# The host routes between 9000 and 1500, and would say so.
must ip link set eth0 mtu 1500
must nft -f - <<-EOF
	table inet silence {
		chain output {
			type filter hook output priority filter
			icmp code frag-needed counter drop
			icmpv6 type packet-too-big counter drop
		}
	}
EOF
for port in 4146 0; do
	must everywhere "udp_port=$port"
	check "udp_port=$port: calls cross a router whose ICMP is filtered" \
		afresh dual_calls -s 5000/5000,100000/100000 a,node1
done
check "and it did filter some" grep 'packets [1-9]' <(nft list table inet silence)
finish

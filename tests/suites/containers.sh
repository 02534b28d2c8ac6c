#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Masquerade, published ports and stateful firewalls, with settings on the host alone.
# guest: --kernel stock --clock icount
# shellcheck disable=SC2317
. tests/rig/containers.sh

# Loading a locale is much of the cost of starting a program.
export LANG=C

MIXED=50/50,100000/100,100/100000
LARGE=3000000/100,100/3000000
FLUSH='conntrack -F'

# What a call of each phase sends, so that it lasts 0.8 s on a slowed port.
declare -A SLOW=([request]=100000/50 [handler]=50/30000 [response]=50/100000)

# inside NODE: the start of a command for "calls -d".
inside() { echo "nsenter --net=/run/netns/$1"; }

# has_settings NODE VALUES
has_settings() {
	local values

	values=$(on "$1" cat /proc/sys/net/homa/{udp_port,spray,num_priorities,priority_map})
	echo "$1 has: $values"
	[[ ${values//[$'\n\t']/ } == "$2" ]]
}

# no_udp_ports NODE...: a command that fails if any has one.
no_udp_ports() {
	local node

	for node; do
		echo "$(inside "$node") grep ': ' /proc/net/udp /proc/net/udp6; [ \$? = 1 ] || exit"
	done
}

# set_all UDP_PORT SPRAY NUM_PRIORITIES PRIORITY_MAP
set_all() {
	everywhere "udp_port=$1" && everywhere "spray=$2" && everywhere "num_priorities=$3" &&
		everywhere "priority_map=$4"
}

# slow_ports RATE: for all that the switch sends.
slow_ports() {
	printf "qdisc replace dev %s root tbf rate $1 burst 3000 limit 60kb\n" host port0 port1 |
		on switch tc -batch -
}

mend_ports() { printf 'qdisc del dev %s root\n' host port0 port1 | on switch tc -batch -; }

# interrupted PHASE COMMAND ROUTE [OPTION]: the command runs in that phase of a second call.
interrupted() {
	afresh dual_calls "$3" && dual_calls -s "${SLOW[$1]}" -d "$1:$2" "${@:4}" "$3"
}

# raised PHASE VERDICT
raised() {
	firewall node0 accept && interrupted "$1" \
		"$(inside node0) nft insert rule inet firewall input ct state new $2" node0,node1
}

# The translated way has one path, which may die while the direct way has others.
detour_dies() {
	local rule='insert rule inet firewall input udp'

	firewall node0 drop && interrupted "$1" \
		"$(inside node0) nft '$rule sport 4146 drop; $rule dport 4146 accept'" node0,node1
}

raised_in_a_hurry() {
	firewall node0 accept && afresh dual_calls node0,node1 && firewall node0 drop &&
		hurried_calls 3 node0,node1
}

# moved PHASE: the masqueraded client comes from another of its host's addresses.
moved() {
	local rule='insert rule inet docker postrouting' next=$((subnet + 1))

	interrupted "$1" "nft '$rule ip daddr 10.1.$next.0/24 snat to 10.0.0.100
		$rule ip6 daddr fd01:$next::/64 snat to fd00::100' && $FLUSH" a,node1 -m
}

# holds_connections NODE LEAST MOST ARGUMENT...: after those calls, and no others.
holds_connections() {
	local count

	forget_connections "$1" && calls "${@:4}" && count=$(connections "$1") || return
	echo "$count connections"
	((count >= $2 && count <= $3))
}

# busy NODE LEAST ROUTE...: 1,000 such peers fit in half of conntrack's default table.
busy() {
	afresh holds_connections "$1" "$2" $((262144 / 2 / 1000)) -c 12 \
		-s 50/50,50/50,50/50,50/50,150000/150000 "${@:3}"
}

sprays_again() {
	firewall node0 drop && afresh calls node0,node1 &&
		holds_connections node0 1 8 -s 500000/50 node0,node1 && firewall node0 accept &&
		calls -n 60 -p 1000 node0,node1 &&
		holds_connections node0 16 131 -s 500000/50 node0,node1
}

# not_captured ARGUMENT...: node1 calls the host that container a has just called it from.
not_captured() { afresh dual_calls a,node1 && dual_calls -a a "$@" node1,host; }

second_native_client() { afresh dual_calls a,node1 && dual_calls -f 10 b,node1; }

port_moves() {
	dual_calls a,node1 b,node1 && everywhere udp_port=4789 &&
		switch_drops 'meta l4proto 146' 'udp dport 4146' && dual_calls a,node1 b,node1
}

must containers_up
must container a
must set_all 4789 0 4 '0 0 2 2 4 4 6 6'
must container b
check "a container follows settings made after it" has_settings a '4789 0 4 0 0 2 2 4 4 6 6'
check "and those made before it" has_settings b '4789 0 4 0 0 2 2 4 4 6 6'
check "without a Homa socket it opens no port" sh -c "$(no_udp_ports a b)"
must setting num_priorities=4 b
must set_all 4790 1 6 '0 1 2 3 4 5 6 7'
check "a setting of its own stays, and the rest follow" has_settings b '4790 1 4 0 1 2 3 4 5 6 7'
check "with a Homa socket it opens that port" \
	calls -d "handler:$(inside a) grep :12B6 /proc/net/udp /proc/net/udp6" b,a
must set_all 0 1 8 '0 1 2 3 4 5 6 7'
must setting num_priorities=8 b
must spare_addresses 60 host node0 node1

check "native: a masqueraded client needs no setting, and no port is opened" \
	afresh dual_calls -s "$MIXED" -d "handler:$(no_udp_ports host a node1)" a,node1
check "native: its messages may be large" calls -s "$LARGE" a,node1
check "native: a second client of that server fails in seconds" second_native_client
check "native: a container does not capture calls for its host" not_captured -f 10
for verdict in drop reject; do
	must firewall node0 "$verdict"
	check "native: a client's firewall may $verdict all that is new" \
		afresh dual_calls -s "$MIXED" node0,node1
done
check "native: a server's firewall fails the call in seconds" \
	afresh dual_calls -f 10 node1,node0
must slow_ports 1mbit
check "native: a call outlives conntrack's entry" interrupted handler "$FLUSH" a,node1
check "native: a client that moves does not run twice" moved handler
must mend_ports

must everywhere udp_port=4146
must switch_drops 'meta l4proto 146'
for spray in 1 0; do
	must everywhere "spray=$spray"
	check "spray=$spray: two containers and their host call one server at once" \
		afresh dual_calls -s "$MIXED" -c 2 a,node1 b,node1 host,node1
	check "spray=$spray: a container does not capture calls for its host" not_captured
	for verdict in reject drop; do
		must firewall node0 "$verdict"
		check "spray=$spray: a client's firewall may $verdict all that is new" \
			afresh dual_calls -s "$MIXED" node0,node1
	done
	check "spray=$spray: a server's firewall fails the call in seconds" \
		afresh dual_calls -f 10 a,node0
done
must everywhere spray=1
check "a first call from behind masquerade may be large" afresh calls -s "$LARGE" a,node1-6
must firewall node0 reject 'udp dport 4146'
check "a server's firewall need open only the UDP port" \
	afresh dual_calls -s "$MIXED" a,node0 node1,node0
check "calls with short deadlines find the way through masquerade" \
	afresh hurried_calls 20 a,node1
check "and through a firewall that is raised between them" raised_in_a_hurry
check "spraying comes back once a firewall is opened" sprays_again
check "a busy peer takes few connections" busy node0 64 node0,node1 node1,node0
check "and so does one behind masquerade" busy host 1 a,node1 host,node1 node1,host

must slow_ports 1mbit
for phase in request handler response; do
	check "conntrack is flushed during the $phase" interrupted "$phase" "$FLUSH" a,node1
	check "a firewall is raised during the $phase" raised "$phase" drop
	check "the detour dies during the $phase, and the firewall opens" detour_dies "$phase"
	check "a client that moves during the $phase does not run twice" moved "$phase"
done
check "a firewall that rejects is raised during the response" raised response reject
must mend_ports
check "containers move to the host's new port" port_moves
must switch_drops 'meta l4proto 146'
must everywhere udp_port=4146

# Container c has the same address as container a.
must docker_host node1
must container c node1
must publish c 4146
must publish a 4146
for spray in 0 1; do
	must everywhere "spray=$spray"
	check "spray=$spray: a published service is called from outside" \
		afresh dual_calls -s "$MIXED" -a host -a b node0,host,a
	check "spray=$spray: containers on two hosts call each other's service" \
		afresh dual_calls -s "$MIXED" -a b -a host -a node1 a,node1,c b,node1,c c,host,a
	check "spray=$spray: the service, its neighbour and its host call the published address" \
		afresh dual_calls -s "$MIXED" -a host -a b a,host,a b,host,a host,host,a
done
check "large messages cross masquerade and a published port" \
	afresh calls -s "$LARGE" b,node1,c
check "a published service takes few connections" busy host 1 a,node1,c c,host,a

must everywhere udp_port=0
must switch_drops
must publish c native
check "native: a call to a published service fails in seconds" \
	afresh dual_calls -f 10 node0,node1,c
check "and its server counts why" metric_is c checksum_errors -gt 0
finish

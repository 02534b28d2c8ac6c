# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Topologies, for sourcing in a guest. Each replaces the one before it.
#
# Host N is the namespace nodeN, with eth0 at 10.0.0.N+1 (named nodeN) and
# fd00::N+1 (named nodeN-6). Its switch reaches it through portN. Run commands
# with "on nodeN COMMAND" or "spawn nodeN COMMAND". Options are NAME=NUMBER:
#   hosts, mtu
#   mbps     rate of the hosts' links; 0 for no limit and no queues
#   rtt_us   round trip of the delay lines
#   queues   priority queues per switch port: 8, 4, 2 or 1
#   buffer   a port drops above this many full frames, summed over its queues
#   ecn      and marks above this many, in every queue; 0 for never
#   nic      1 makes each host's eth0 a model NIC (tests/rig/nic/)
#   bond     1, with nic=1, makes eth0 a bond over that NIC, which is then nic0

# shellcheck source=tests/rig/netns.sh
. "${BASH_SOURCE[0]%/*}/netns.sh"

FABRIC_TRACING=/sys/kernel/tracing

# fabric_down: also ends every process on the fabric, except in the first namespace.
fabric_down() {
	local names=(/run/netns/*) process name

	[[ -e ${names[0]} ]] || return 0
	for process in /proc/[0-9]*; do
		for name in "${names[@]}"; do
			[[ $process/ns/net -ef $name && ! $name -ef /proc/1/ns/net ]] || continue
			disown "${process#/proc/}"
			kill -9 "${process#/proc/}"
		done
	done 2>/dev/null || true
	umount -l /run/uts/* "${names[@]}"
	rm /run/uts/* "${names[@]}"
	net_id=() net_delay=() net_queue=()
}

# fabric_hosts COUNT PREFIX4 PREFIX6
fabric_hosts() {
	local n

	fabric_down
	printf '127.0.0.1 localhost guest\n::1 localhost\n' >/etc/hosts
	for ((n = 0; n < $1; n++)); do
		net_namespace "node$n" $((n + 1))
		net_do_ip "node$n" address add "10.0.0.$((n + 1))/$2" dev eth0
		net_do_ip "node$n" address add "fd00::$((n + 1))/$3" dev eth0 nodad
		echo "10.0.0.$((n + 1)) node$n"
		echo "fd00::$((n + 1)) node$n-6"
	done >>/etc/hosts
}

# fabric_pair [mtu=]: two hosts on one veth with its default offloads.
fabric_pair() {
	local mtu=1500

	net_options mtu "$@" || return
	fabric_hosts 2 24 64
	net_cable node0 eth0 node1 eth0 "$mtu"
	net_apply
}

# fabric_back_to_back [mtu= mbps=]: two model NICs with nothing between them, 8 us there and back.
fabric_back_to_back() {
	local mtu=1500 mbps=0 n

	net_options "mtu mbps" "$@" || return
	fabric_hosts 2 24 64
	net_cable node0 cable0 node1 cable0 "$mtu"
	for n in 0 1; do
		net_plug_nic "node$n" "$mtu" 0 "$mbps" || return
		net_neighbour "node$n" eth0 "node$((1 - n))" "10.0.0.$((2 - n))" "fd00::$((2 - n))"
	done
	net_apply
}

# fabric_star HOSTS MTU [NIC BOND MBPS]: wires to a bridge in the namespace "switch".
fabric_star() {
	local n peer

	if ((${4:-0} && !${3:-0})); then
		echo "fabric: bond=1 needs nic=1" >&2
		return 2
	fi
	fabric_hosts "$1" 24 64
	net_namespace switch 200
	net_sysctl switch net.ipv6.conf.all.disable_ipv6 1
	net_do_ip switch link add bridge up type bridge mcast_snooping 0
	for ((n = 0; n < $1; n++)); do
		if ((${3:-0})); then
			net_nic "node$n" switch "port$n" "$2" "$4" "$5" || return
		else
			net_wire "node$n" switch "port$n" "$2"
		fi
		net_do_ip switch link set "port$n" master bridge
		for ((peer = 1; peer <= $1; peer++)); do
			((peer == n + 1)) || net_neighbour "node$n" eth0 \
				"node$((peer - 1))" "10.0.0.$peer" "fd00::$peer"
		done
	done
}

# fabric_wire [hosts= mtu= nic= bond=]: the wire path, with no rate limit and no delay.
fabric_wire() {
	local hosts=2 mtu=1500 nic=0 bond=0

	net_options "hosts mtu nic bond" "$@" || return
	fabric_star "$hosts" "$mtu" "$nic" "$bond" 0 || return
	net_apply
}

# fabric_standard [OPTION...]: by default 25 Gbit/s and 8 us, which the CPU can
# fill only with the clock slowed; see dilate.sh.
fabric_standard() {
	local hosts=4 mtu=1500 mbps=25000 rtt_us=8 queues=8 buffer=500 ecn=20 n
	local nic=0 bond=0

	net_options "hosts mtu mbps rtt_us queues buffer ecn nic bond" "$@" || return
	fabric_star "$hosts" "$mtu" "$nic" "$bond" "$mbps" || return
	for ((n = 0; n < hosts; n++)); do
		((nic)) || net_shape_host "node$n" "$mbps" "$mtu"
		net_shape_port switch "port$n" "$mbps" $((rtt_us / 2)) "$mtu" \
			"$queues" "$buffer" "$ecn"
	done
	net_apply
}

# fabric_router NAME ID
fabric_router() {
	net_namespace "$1" "$2"
	net_do_ip "$1" address add "10.0.1.$2/32" dev lo
	net_do_ip "$1" address add "fd00:1::$2/128" dev lo
	net_sysctl "$1" net.ipv4.ip_forward 1
	net_sysctl "$1" net.ipv6.conf.all.forwarding 1

	# Hash only what a switch can see: addresses, protocol, ports and label.
	# The simpler policies trust the sender's hash, which survives a veth.
	net_sysctl "$1" net.ipv4.fib_multipath_hash_fields 0x37
	net_sysctl "$1" net.ipv6.fib_multipath_hash_fields 0x3f
	net_sysctl "$1" net.ipv4.fib_multipath_hash_policy 3
	net_sysctl "$1" net.ipv6.fib_multipath_hash_policy 3
	[[ ! -e /proc/sys/net/ipv4/fib_multipath_hash_seed ]] ||
		net_sysctl "$1" net.ipv4.fib_multipath_hash_seed "$2"
}

# fabric_route NAMESPACE IPV4 IPV6 ROUTER:DEVICE...
fabric_route() {
	local hop id via4='' via6=''

	for hop in "${@:4}"; do
		id=${net_id[${hop%:*}]}
		via4+=" nexthop via 10.0.1.$id dev ${hop#*:} onlink"
		via6+=" nexthop via fe80::$id dev ${hop#*:}"
	done
	net_do_ip "$1" route add "$2$via4"
	net_do_ip "$1" route add "$3$via6"
}

# fabric_adjacent NAMESPACE DEVICE ROUTER
fabric_adjacent() {
	net_neighbour "$@" "10.0.1.${net_id[$3]}" "fe80::${net_id[$3]}"
}

# fabric_leaf_spine [OPTION... paths= core_mbps= drop_native=]
# Half of the hosts are on leaf0 and the rest on leaf1. Path K runs from each
# leaf's upK, at core_mbps, through spineK. With drop_native=1 the leaves
# silently discard IP protocol 146.
fabric_leaf_spine() {
	local hosts=2 mtu=1500 mbps=400 rtt_us=2000 queues=8 buffer=500 ecn=20
	local paths=4 core_mbps=100 drop_native=0 n k leaf addresses port uplinks=()

	net_options "hosts mtu mbps rtt_us queues buffer ecn paths core_mbps drop_native" \
		"$@" || return
	port=($((rtt_us / 4)) "$mtu" "$queues" "$buffer" "$ecn")
	fabric_hosts "$hosts" 32 128
	fabric_router leaf0 200
	fabric_router leaf1 201
	for ((k = 0; k < paths; k++)); do
		fabric_router "spine$k" $((210 + k))
		uplinks+=("spine$k:up$k")
		for leaf in leaf0 leaf1; do
			net_cable "$leaf" "up$k" "spine$k" "$leaf" "$mtu"
			fabric_adjacent "$leaf" "up$k" "spine$k"
			fabric_adjacent "spine$k" "$leaf" "$leaf"
			net_shape_port "$leaf" "up$k" "$core_mbps" "${port[@]}"
		done
	done
	for leaf in leaf0 leaf1; do
		fabric_route "$leaf" 0.0.0.0/0 ::/0 "${uplinks[@]}"
		((drop_native)) || continue
		net_do_sh "$leaf" ip -4 rule add ipproto 146 blackhole
		net_do_sh "$leaf" ip -6 rule add ipproto 146 blackhole
	done
	for ((n = 0; n < hosts; n++)); do
		leaf=leaf$((2 * n / hosts))
		addresses=("10.0.0.$((n + 1))" "fd00::$((n + 1))")
		net_wire "node$n" "$leaf" "port$n" "$mtu"
		net_shape_host "node$n" "$mbps" "$mtu"
		net_shape_port "$leaf" "port$n" "$mbps" "${port[@]}"
		fabric_adjacent "node$n" eth0 "$leaf"
		fabric_route "node$n" 0.0.0.0/0 ::/0 "$leaf:eth0"
		net_neighbour "$leaf" "port$n" "node$n" "${addresses[@]}"
		net_do_ip "$leaf" route add "${addresses[0]}" dev "port$n"
		net_do_ip "$leaf" route add "${addresses[1]}" dev "port$n"
		for ((k = 0; k < paths; k++)); do
			fabric_route "spine$k" "${addresses[@]}" "$leaf:$leaf"
		done
	done
	net_apply
}

# fabric_impair SWITCH PORT EXTRA_US [NETEM WORD...]
fabric_impair() {
	on "$1" tc qdisc replace dev "$2" root handle 1: netem limit 1000000 \
		delay "$((${net_delay[$1/$2]:-0} + $3))us" corrupt 0 reorder 0 "${@:4}"
}

# fabric_netem N [NETEM WORD...]: impair what host N receives from its switch,
# as in "loss 1%". With no words, mend it.
fabric_netem() {
	local switch=switch

	[[ ${net_delay[leaf0/port$1]-} ]] && switch=leaf0
	[[ ${net_delay[leaf1/port$1]-} ]] && switch=leaf1
	fabric_impair "$switch" "port$1" 0 "${@:2}"
}

# fabric_path K EXTRA_RTT_US [NETEM WORD...]: likewise both ways along path K.
fabric_path() {
	fabric_impair leaf0 "up$1" $(($2 / 2)) "${@:3}" &&
		fabric_impair leaf1 "up$1" $(($2 / 2)) "${@:3}"
}

# fabric_watch: start, or restart, recording each port's peak backlog. A probe
# sees every enqueue, so no peak is missed. Needs the stock kernel.
fabric_watch() {
	local event=$FABRIC_TRACING/events/kprobes/backlog
	# shellcheck disable=SC2016
	local trigger='hist:keys=handle:n=frames:onmax($n).save(frames)'

	if [[ -d $event ]]; then
		echo "!$trigger" >>"$event/trigger"
	else
		echo 'p:backlog prio_enqueue handle=sch->handle frames=sch->q.qlen' \
			>>"$FABRIC_TRACING/kprobe_events" || return
	fi
	echo "$trigger" >>"$event/trigger"
}

# fabric_stats: a line for each shaped switch port, counting from its creation:
#   SWITCH PORT BYTES FRAMES DROPS MARKS PEAK
# DROPS are those of a full buffer. PEAK is in frames, or - if not watched.
fabric_stats() {
	local hist=$FABRIC_TRACING/events/kprobes/backlog/hist switch port queues=''

	[[ -e $hist ]] || hist=/dev/null
	for port in "${!net_queue[@]}"; do
		queues+=" $((net_queue[$port] << 16)) $port"
	done
	for switch in switch leaf0 leaf1; do
		[[ ${net_id[$switch]-} ]] || continue
		echo "switch $switch"
		on "$switch" tc -s qdisc show
	done | awk -v queues="$queues" -v hist="$hist" '
		BEGIN {
			for (i = split(queues, word); i > 0; i -= 2)
				owner[word[i - 1]] = word[i]
			while ((getline <hist) > 0)
				if ($2 == "handle:")
					port = owner[$3]
				else if ($1 == "max:")
					peak[port] = $2 + 1
		}
		$1 == "switch" { name = $2 }
		$1 == "qdisc" { handle = $3; port = name "/" $5 }
		$1 == "Sent" && handle == "1:" { sent[port] = $2 " " $4 }
		$1 == "Sent" && handle == "3:" { drops[port] = $7 + 0 }
		$1 == "marked" && handle == "4:" { marks[port] = $2 }
		END {
			for (port in sent) {
				split(port, word, "/")
				print word[1], word[2], sent[port], drops[port] + 0,
				      marks[port] + 0,
				      hist == "/dev/null" ? "-" : peak[port] + 0
			}
		}' | sort
}

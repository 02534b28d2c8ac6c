#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# usage: bench/cost/steps.sh FILE
# Runs in the guest. FILE calls the functions below; each measurement prints
# "result LABEL VALUE".
set -eu
# shellcheck source=tests/rig/fabric.sh
. tests/rig/fabric.sh

ECHO=bench/cost/echo
port=4000
switch_mtu=

path_wire() {
	fabric_wire hosts=2 mtu="$1"
	switch_mtu=$1
}

path_veth() {
	fabric_pair mtu=1500
	switch_mtu=
}

# set_hosts NAME=VALUE...: sysctls of both hosts.
set_hosts() {
	on node0 sysctl -qw "$@"
	on node1 sysctl -qw "$@"
}

# many_addresses: node0 answers to all of 10.8/16, and node1 to 10.9/16.
many_addresses() {
	ip -n node0 route add local 10.8.0.0/16 dev lo
	ip -n node0 route add 10.9.0.0/16 via 10.0.0.2
	ip -n node1 route add local 10.9.0.0/16 dev lo
	ip -n node1 route add 10.8.0.0/16 via 10.0.0.1
}

make_cgroups() { mkdir -p "${@/#//sys/fs/cgroup/}"; }

# join_cgroup PATH: for every program from now on.
join_cgroup() { echo $$ >"/sys/fs/cgroup/$1/cgroup.procs"; }

# check_tenant_called NAME: the echoes were that tenant's, at both ends.
check_tenant_called() {
	local role

	for role in client server; do
		homactl -j tenant show "$1" | grep -q "\"${role}_rpcs\": *[1-9]" && continue
		echo "tenant $1 had no RPC as a $role" >&2
		return 1
	done
}

# start NODE ARGUMENT...: run the echo program until it has printed one line.
# Sets pid and line. No limit here: the clock can leap minutes while it loads.
start() {
	local fd

	exec {fd}< <(exec nsenter --net="/run/netns/$1" "$ECHO" "${@:2}")
	pid=$!
	line=
	read -r line <&"$fd" || true
	exec {fd}<&-
}

stop() {
	kill "$@" 2>/dev/null || true
	wait "$@" || true
}

# Earlier programs leave thousands of pages in the kernel's per-CPU lists. Whichever
# measurement made it flush those would pay a million instructions.
flush_free_pages() {
	sysctl -qw vm.percpu_pagelist_high_fraction=1000000
	sysctl -qw vm.percpu_pagelist_high_fraction=0
}

# exchange TRANSPORT ADDRESS OPTION...: sets client, server and line.
exchange() {
	((port++))
	flush_free_pages
	start node1 serve "$1" "0.0.0.0:$port" "${@:3}"
	server=$pid
	start node0 call "$1" "$2:$port" --timeout 120 "${@:3}"
	client=$pid
}

# A mean frame above the MTU shows that segmentation was skipped.
check_frames() {
	local name bytes frames

	[[ $switch_mtu ]] || return 0
	while read -r name bytes frames _; do
		[[ $name == port* ]] || continue
		((bytes <= frames * (switch_mtu + 14))) && continue
		echo "$name carried frames above its MTU" >&2
		return 1
	done < <(on switch cat /proc/net/dev)
}

# measure LABEL TRANSPORT ADDRESS OPTION...
measure() {
	local busy idle

	exchange "${@:2}"
	stop "$client" "$server"
	read -r _ busy _ idle <<<"$line"
	echo "result $1 ${busy:--}"
	echo "# $1: ${busy:-no} instructions, ${idle:-no} ns idle"
}

# Bytes of kernel memory, once the allocators have given up what they cache. Both
# hosts' objects share slabs, so the slots that one leaves empty do not count.
kernel_bytes() {
	local cache

	echo 2 >/proc/sys/vm/drop_caches
	sleep 1
	for cache in /sys/kernel/slab/*; do
		[[ -L $cache ]] || echo 1 >"$cache/shrink"
	done
	sysctl -q vm.stat_refresh
	awk '/^(Slab|VmallocUsed|Percpu):/ { bytes += 1024 * $2 }
	     $8 == "tunables" && $1 != "#" { bytes -= ($3 - $2) * $4 }
	     END { print bytes }' /proc/meminfo /proc/slabinfo
}

# footprint LABEL KEPT TRANSPORT ADDRESS OPTION...
# How much kernel memory grows by an exchange, after which the hosts are idle.
# KEPT is "both", or the one host that is left to be measured: client or server.
footprint() {
	local before

	path_wire 1500
	many_addresses
	before=$(kernel_bytes)
	exchange "${@:3}" --linger
	[[ $line ]]
	sleep 1
	case $2 in
	client)	stop "$server"; ip netns del node1 ;;
	server)	stop "$client"; ip netns del node0 ;;
	esac
	echo "result $1 $(($(kernel_bytes) - before))"
	stop "$client" "$server" 2>/dev/null
	echo "# $1"
}

# two_servers TRANSPORT PORT PORT: each port has a server, on the CPU of its first client.
two_servers() {
	local cpu ports=("$2" "$3") options=("$1")

	path_veth
	many_addresses
	servers=()
	[[ $1 != tcp || $2 != "$3" ]] || options=(tcp-edge --outstanding 2)
	for cpu in 0 1; do
		((cpu == 0 || ports[0] != ports[1])) || continue
		start node1 serve "${options[@]}" "0.0.0.0:${ports[cpu]}"
		taskset -pc "$cpu" "$pid" >/dev/null
		servers+=("$pid")
	done
}

# two_clients TRANSPORT PORT PORT HOST HOST OPTION...: one on each CPU. HOST is the last byte
# of both its addresses. A client that spins must not keep a server waiting.
two_clients() {
	local cpu ports=("$2" "$3") hosts=("$4" "$5") clients=()

	for cpu in 0 1; do
		spawn node0 taskset -c "$cpu" chrt --idle 0 "$ECHO" call "$1" \
			"10.9.0.${hosts[cpu]}:${ports[cpu]}" --timeout 600 \
			--source "10.8.0.${hosts[cpu]}" "${@:6}"
		clients+=("$!")
	done
	wait "${clients[0]}"
	wait "${clients[1]}"
}

# lock_stats FILE ARGUMENT...: the arguments are those of two_clients.
lock_stats() {
	two_servers "${@:2:3}"
	echo 1 >/sys/module/lockdep/parameters/lock_stat
	echo 0 >/proc/lock_stat
	two_clients "${@:2}"
	cat /proc/lock_stat >"$1"
	stop "${servers[@]}"
}

# take_turns ARGUMENT...: likewise.
take_turns() {
	two_servers "${@:1:3}"
	head -c 4 /dev/zero >/tmp/turns
	two_clients "$@" --turns /tmp/turns
	stop "${servers[@]}"
	echo "# $*"
}

# shellcheck disable=SC1090
. "$1"

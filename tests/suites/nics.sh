#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Echoes between two guests. This virtio NIC has no offloads, not even
# scatter-gather; e1000e has them on. The script runs itself in both guests.
# guest: none
. tests/rig/echo.sh

# join HOST_NUMBER
join() {
	sysctl -q net.ipv6.conf.eth0.accept_dad=0 &&
		ip address add "10.0.0.$1/24" dev eth0 &&
		ip address add "fd00::$1/64" dev eth0 nodad &&
		ip link set eth0 up &&
		wait_for grep -q up /sys/class/net/eth0/operstate
}

# The server accepts both forms, so only the client has to switch.
run_server() {
	join 2 && sysctl -q net.homa.udp_port=4146 && echo_server . || return
	touch "$dir/ready"
	until [[ -e $dir/done ]]; do
		sleep 0.5
	done
	! grep -v ^listening /tmp/server..
}

run_client() {
	local port host

	join 1 && ethtool -k eth0 >"$dir/offloads" || return
	until [[ -e $dir/ready ]]; do
		sleep 0.5
	done
	for port in 0 4146; do
		sysctl -q "net.homa.udp_port=$port" || return
		for host in 10.0.0.2 fd00::2; do
			echoes . "$host" >"$dir/$port-$host" 2>&1 &&
				touch "$dir/$port-$host.ok"
		done
	done
}

# guest ROLE OPTION...
guest() {
	local flags

	read -ra flags <<<"${GUEST_FLAGS-}"
	tests/rig/guest --cpus 1 --mem 1024 --nic "$nic" "${@:2}" "${flags[@]}" \
		-- "$0" "$1" "$dir"
}

# An echo takes both ends through the same code, so one debug kernel is enough.
run_guests() {
	local server status=0

	guest server --testing --prepare || return
	guest server --testing --listen "$dir/cable" &
	server=$!
	guest client --kernel debug --testing --connect "$dir/cable" || status=1
	touch "$dir/done"
	wait "$server" && return "$status"
}

echoed() { cat "$dir/$1" && test -e "$dir/$1.ok"; }

offloads() {
	local feature

	for feature in tx-checksumming scatter-gather tcp-segmentation-offload; do
		grep "^$feature: $1" "$dir/offloads" || return
	done
}

if (($#)); then
	dir=$2
	"run_$1"
	exit
fi
for nic in virtio e1000e; do
	dir=build/test/nics.$nic
	rm -rf "$dir"
	mkdir -p "$dir"
	[[ $nic == virtio ]] && state=off || state=on
	check "$nic, both guests end cleanly" run_guests
	check "$nic, offloads are $state" offloads "$state"
	check "$nic, IPv4" echoed 0-10.0.0.2
	check "$nic, IPv6" echoed 0-fd00::2
	check "$nic, UDP in IPv4" echoed 4146-10.0.0.2
	check "$nic, UDP in IPv6" echoed 4146-fd00::2
done
finish

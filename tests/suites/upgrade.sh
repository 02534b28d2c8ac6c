#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Hosts can be upgraded one at a time: the last release's module and today's call
# each other from two guests, and its programs run on today's library and module.
# The script runs itself in the guests.
# guest: none
# shellcheck disable=SC2317
. tests/rig/echo.sh

dir=build/test/upgrade.guests
old=build/released/stock

# step NAME COMMAND...: leaves the outcome for the host to report.
step() {
	"${@:2}" >"$dir/$me.$1" 2>&1 && touch "$dir/$me.$1.ok"
	return 0
}

# meet NAME: wait until the other guest has come as far.
meet() {
	touch "$dir/$me.at.$1"
	until [[ -e $dir/$other.at.$1 ]]; do
		[[ ! -e $dir/$other.gone ]] || exit 1
		sleep 0.2
	done
}

join() {
	sysctl -q net.ipv6.conf.eth0.accept_dad=0 net.homa.timeout_ticks=60000 &&
		ip address add "10.0.0.$1/24" dev eth0 &&
		ip address add "fd00::$1/64" dev eth0 nodad &&
		ip link set eth0 up &&
		wait_for grep -q up /sys/class/net/eth0/operstate
}

sees_version() { homactl -j peers | grep -E "\"version\": *$1\\b"; }

through_loss() {
	tc qdisc add dev eth0 root netem loss 3% &&
		echoes . "$1" --sizes 100,10000,200000 --count 10
}

# The host stays up meanwhile, so the first call may find it changed and fail.
after_reload() { echoes . "$1" --sizes 1 || echoes . "$1" --sizes 1,100000; }

# The old host drops large packets, and the new one's firewall drops sprayed answers.
raise_obstacle() {
	local rule='ct state new meta l4proto udp'

	[[ $me == new ]] || rule='meta length gt 1300'
	ethtool -K eth0 gro off && nft "table inet obstacle { chain input {
		type filter hook input priority 0; $rule counter drop; }; }"
}

# An old server answers only in the way that an RPC began, so the client has to find the way with
# a greeting. It sends none until its lease of 3 s is over.
through_obstacles() { sleep 3 && echoes . "$1" --sizes 100,100000; }

remove_obstacle() { nft list ruleset | grep 'packets [1-9]' && nft flush ruleset; }

# run_host NUMBER PEER_NUMBER PEER_VERSION
run_host() {
	local peer=10.0.0.$2

	join "$1" && echo_server . || return
	meet start
	step closed fails_with 'no server on that port' echoes . "$peer:4001"
	step ipv4 echoes . "$peer"
	step ipv6 echoes . "fd00::$2"
	step version sees_version "$3"
	meet native
	sysctl -q net.homa.udp_port=4146 || return
	meet listening
	step udp echoes . "$peer"
	step loss through_loss "$peer"
	meet lossy
	tc qdisc del dev eth0 root && raise_obstacle || return
	meet obstructed
	[[ $me == old ]] || step obstacles through_obstacles "$peer"
	meet crossed
	step dropped remove_obstacle
	sysctl -q net.homa.udp_port=0
}

# The examples link the archive, so their objects are linked again, to the old
# shared library. The loader is then pointed at today's.
link_examples() {
	local example

	for example in echo_client echo_server epoll_server; do
		cc -o "$dir/$example" "$old/examples/$example.o" -L"$old/lib" -lhoma || return
	done
}

is_served() { homactl sockets | grep -q ':4000 .*server'; }

# examples_work FOLDER
examples_work() {
	local example

	for example in echo_server epoll_server; do
		LD_LIBRARY_PATH=lib "$1/$example" &
		wait_for is_served &&
			[[ $(LD_LIBRARY_PATH=lib "$1/echo_client" 127.0.0.1 hello) == hello ]] &&
			"$old/tools/homa_test/homa_test" client 127.0.0.1 -n 2 -s 1,1M || return
		kill "$!"
		wait "$!"
	done
	return 0
}

# refuses_large HOST: and goes on serving.
refuses_large() {
	fails_with 'too long for the server' echoes . "$1" --sizes 1000001 && echoes . "$1" --sizes 1,1M
}

# It counts what it was given, and so would count a piece.
old_server_refuses_large() {
	PATH=$old/tools/homa_test:$PATH echo_server . && refuses_large 127.0.0.1 || return
	kill "$server"
	wait "$server"
	grep '\b2 requests' /tmp/server..
}

uses_todays_library() { LD_LIBRARY_PATH=lib ldd "$dir/echo_client" | grep '=> lib/libhoma'; }

run_old() {
	PATH=$old/tools/homa_test:$old/tools/homactl:$PATH
	run_host 1 2 3 && meet reloading && meet reloaded || return
	step reloaded after_reload 10.0.0.2
	meet end
}

run_new() {
	run_host 2 1 1 || return
	step large refuses_large 10.0.0.1
	meet reloading || return
	kill "$server"
	wait "$server"
	step static examples_work "$old/examples"
	step unprepared old_server_refuses_large
	step library uses_todays_library
	step shared examples_work "$dir"
	step homactl "$old/tools/homactl/homactl" peers
	wait_for rmmod homa && insmod "$HOMA_KO" && echo_server . || return
	meet reloaded
	meet end
}

# guest ROLE OPTION...
guest() {
	tests/rig/guest --kernel stock --cpus 1 --mem 1024 --nic virtio "${@:2}" -- "$0" "$1"
	local status=$?

	touch "$dir/$1.gone"
	return "$status"
}

run_guests() {
	local first status=0

	tests/rig/guest --kernel stock --prepare || return
	guest old --module "$old/homa.ko" --listen "$dir/cable" &
	first=$!
	guest new --connect "$dir/cable" || status=1
	wait "$first" && return "$status"
}

passed() { cat "$dir/$1" && test -e "$dir/$1.ok"; }

if (($#)); then
	me=$1
	[[ $me == old ]] && other=new || other=old
	"run_$me"
	exit
fi
rm -rf "$dir"
mkdir -p "$dir"
must tests/rig/released stock >/dev/null
must link_examples
check "both guests end cleanly" run_guests
for me in old new; do
	check "the $me host learns of a closed port" passed "$me.closed"
	check "the $me host calls over IPv4" passed "$me.ipv4"
	check "the $me host calls over IPv6" passed "$me.ipv6"
	check "the $me host calls over UDP" passed "$me.udp"
	check "the $me host calls through loss" passed "$me.loss"
	check "the $me host's obstacle drops packets" passed "$me.dropped"
	check "the $me host sees the other's version" passed "$me.version"
done
check "the new host calls through a firewall and a black hole" passed new.obstacles
check "the old host calls again after the new one reloads" passed old.reloaded
check "a large request to the old host fails, and says why" passed new.large
check "so does one to an old program on today's module" passed new.unprepared
check "the old examples run on today's module" passed new.static
check "linked as shared, they load today's library" passed new.library
check "and run on it" passed new.shared
check "the old homactl reads today's module" passed new.homactl
finish

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# A tenant can neither change its policy, nor escape it, nor watch others.
# guest: --kernel stock --clock icount
. tests/rig/tenants.sh

DENIED='not permitted|ermission denied'

# forge: leaves what became of each frame of tests/progs/tenants/forge.c in /tmp/frames.
forge() { "$TENANT_PROGRAMS/forge" train node1 node0 >/tmp/frames; }

# frames OUTCOME NAME...: in every family and encapsulation that has that frame.
frames() {
	local name line found

	for name in "${@:2}"; do
		found=
		while read -r line; do
			[[ $line =~ ^[a-z0-9]+_$name= ]] || continue
			[[ $line =~ =$1$ ]] || { echo "$line"; return 1; }
			found=1
		done </tmp/frames
		[[ $found ]] || return
	done
}

# Without grants, or with DATA dropped for its priority, none of these would finish.
calls_both_ways() {
	local job=size=40000,depth=1

	gives 'a_rpcs && b_rpcs && c_rpcs && d_rpcs' -s 0 -t 200 "a,train,node1,$job" \
		"b,node1,train,$job" "c,train,node1,$job,ipv6" "d,node1,train,$job,ipv6"
}

rootless() { "${NOBODY[@]}" unshare -Urn "$@"; }

# nest PARENT NAME: a namespace that PARENT's root makes, and routes for.
nest() {
	on "$1" ip netns add "$2" && on "$1" sysctl -q net.ipv4.ip_forward=1 &&
		on "$1" ip -batch - <<-EOF &&
			link add inner up type veth peer eth0 netns $2
			route add 10.2.1.1 dev inner
			address add 10.2.1.2/32 dev inner
		EOF
		ip -n "$2" -batch - <<-EOF &&
			link set eth0 up
			address add 10.2.1.1/32 dev eth0
			route add default via 10.2.1.2 dev eth0 onlink
		EOF
		on node0 ip route add 10.2.1.1 via "10.2.0.${net_id[$1]}" &&
		echo "10.2.1.1 $2" >>/etc/hosts
}

# own_bridge NAME: the container puts a bridge of its own in front of its veth.
own_bridge() {
	net_do_ip "$1" address flush dev eth0
	add_bridge "$1" "10.2.0.${net_id[$1]}/24" "fd02::${net_id[$1]}/64"
	net_do_ip "$1" link set eth0 master br0
	net_do_ip "$1" route add default via 10.2.0.1
	net_apply
}

# inside CGROUP COMMAND...: on node1. This replaces the shell.
inside() { in_cgroup "$1" && exec nsenter --net=/run/netns/node1 "${@:2}"; }

as_user_in() { (inside "$1" "${NOBODY[@]}" "${@:2}"); }

# lists PORTS COMMAND...
lists() { "${@:2}" | jq -en "[input[].local_port] | sort | debug == [$1]"; }

for name in $("$TENANT_PROGRAMS/guards"); do
	check "netlink: ${name//_/ }" "$TENANT_PROGRAMS/guards" "$name"
done

check "a rootless namespace may change its own settings" rootless sysctl net.homa.spray=0
check "but not priority_map" fails_with "$DENIED" \
	rootless sh -c 'echo 7 7 7 7 7 7 7 7 | tee /proc/sys/net/homa/priority_map'
check "nor num_priorities" fails_with "$DENIED" \
	rootless sh -c 'echo 1 | tee /proc/sys/net/homa/num_priorities'

must tenants_up 3
must attach switched node2 train
must attach bridged node0 greedy other
must net_apply

must policy 'greedy netns rate=4mbit priorities=0-2 paths=49160-49163' 'a cgroup=/a'
must nest greedy nested
check "a cgroup does not take a socket out of its namespace's tenant" \
	gives "$(near a_kbps 4000)" a,greedy,node1,cgroup=/a
check "a nested namespace shares its container's cap" \
	gives "$(near 'a_kbps + b_kbps' 4000)" a,nested,node1,size=50000 b,greedy,node1,size=50000
must on greedy sysctl -q net.homa.{link_mbps=100000,spray=0,'priority_map=7 7 7 7 7 7 7 7'} \
	net.homa.{window,max_incoming,unsched_bytes}=1000000
check "a container's settings lift neither its cap, nor its priorities, nor its paths" \
	gives "$(near a_kbps 4000) && a_levels < 8 && !(a_paths & ~0xf00) && !a_strays" \
	a,greedy,node1,ipv6
must policy 'greedy netns' 'other netns weight=3'
check "nor its share of sending" shares 15 35 a,greedy,node1,size=100000 b,other,node2
check "nor of receiving" intake_shares 15 35 a,node1,greedy,size=100000 b,node2,other
must own_bridge greedy
check "nor does a bridge of its own" shares 15 35 a,greedy,node1,size=100000 b,other,node2

must policy 'a cgroup=/a' 'b cgroup=/b'
# At this pace, each job's first RPC outlasts the suite.
"$TENANT_PROGRAMS/jobs" -p 5000 -s 4000000 a,node0,node1,depth=1,pace=1000,server={/a,/a/below,/b} &
slow_jobs=$!
must wait_for lists 5000,5001,5002 on node1 homactl -j rpcs >/dev/null
check "a tenant's user sees only its tenant's sockets" lists 5000,5001 as_user_in /a homactl -j sockets
check "and RPCs" lists 5002 as_user_in /b homactl -j rpcs
for figures in peers counters histograms; do
	check "but no $figures" fails_with "$DENIED" as_user_in /a homactl "$figures"
done
check "and no /proc/net/homa_metrics" fails_with "$DENIED" as_user_in /a cat /proc/net/homa_metrics
check "the administrator sees all, from any cgroup" \
	lists 5000,5001,5002 eval '(inside /a homactl -j sockets)'
check "and a user of no tenant still has counters" says rpcs_created as_user_in / homactl counters
end "$slow_jobs"

must policy 'train netns priorities=0-3'
must forge
check "without a firewall, every forged frame gets out" frames '[0-7]' '.*'
must on node2 nft -f examples/tenants.nft
check "examples/tenants.nft can be loaded again, and listed" \
	on node2 sh -c 'nft -f examples/tenants.nft && nft list table netdev homa_train'
must forge
check "it passes packets within the range" frames 3 data tcp
check "and ARP" frames '[0-7]' arp
check "and short control packets above it" frames 7 grant ack
check "and lowers padded pings" frames 0 padded_ping
check "it drops the rest of what is above the range" frames dropped \
	'high_.*' short_high_data long_grant unknown_type
check "and spoofed sources" frames dropped 'spoofed_.*'
check "and VLAN tags, and other protocols" frames dropped tagged not_ip
check "the tenant's Homa still works" calls_both_ways
must sysctl -q net.homa.udp_port=4146
check "also in UDP" calls_both_ways
finish

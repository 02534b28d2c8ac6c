# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034
# For the suites about tenants. The fabric is so slow that the CPU does not matter, and the
# figures are bytes that the switch saw. "host" names the first namespace, which sets policy.
. tests/rig/echo.sh
. tests/rig/homactl.sh

TENANT_PROGRAMS=tests/progs/tenants

# The payload that a link carries, in kbit/s.
FULL=23500

# tenants_up HOSTS
tenants_up() {
	fabric_standard hosts="$1" mbps=25 rtt_us=6000 && ip netns attach host 1 || return
	tenant_hosts=$1 tenant_last_id=49
}

# attach KIND NODE NAME...: containers, numbered from 50, for net_apply to finish. The node's
# end of a veth is veth-NAME. KIND is:
#   routed     the node has a route to each veth
#   bridged    the node routes to a bridge of veths, as with Docker
#   switched   that bridge has the node's eth0 as a port too
#   macvlan, ipvlan
attach() {
	local name

	[[ $1 != bridged && $1 != switched ]] || "add_$1_bridge" "$2"
	for name in "${@:3}"; do
		net_namespace "$name" $((++tenant_last_id))
		"attach_$1" "$2" "$name" "$tenant_last_id" || return
	done
}

# add_bridge NODE IPV4 IPV6
add_bridge() {
	local mac

	net_mac "$1"
	net_do_ip "$1" link add br0 address "$mac" up type bridge mcast_snooping 0
	net_do_ip "$1" address add "$2" dev br0
	net_do_ip "$1" address add "$3" dev br0 nodad
}

add_bridged_bridge() { add_bridge "$1" 10.2.0.1/16 fd02::1/64; }

add_switched_bridge() {
	net_do_ip "$1" address flush dev eth0
	add_bridge "$1" "10.0.0.${net_id[$1]}/24" "fd00::${net_id[$1]}/64"
	net_do_ip "$1" link set eth0 master br0
}

# give_addresses NAME SUBNET ID
give_addresses() {
	net_do_ip "$1" address add "10.$2.0.$3/24" dev eth0
	net_do_ip "$1" address add "fd0$2::$3/64" dev eth0 nodad
	printf '%s %s\n' "10.$2.0.$3" "$1" "fd0$2::$3" "$1-6" >>/etc/hosts
}

# route_through NODE NAME SUBNET ID
route_through() {
	local n

	give_addresses "$2" "$3" "$4"
	net_do_ip "$2" route add default via "10.$3.0.1"
	net_do_ip "$2" route add default via "fd0$3::1"
	net_neighbour "$2" eth0 "$1" "10.$3.0.1" "fd0$3::1"
	net_sysctl "$1" net.ipv4.ip_forward 1
	net_sysctl "$1" net.ipv6.conf.all.forwarding 1
	for ((n = 0; n < tenant_hosts; n++)); do
		[[ node$n != "$1" ]] || continue
		net_do_ip "node$n" route replace "10.$3.0.0/16" via "10.0.0.${net_id[$1]}"
		net_do_ip "node$n" route replace "fd0$3::/64" via "fd00::${net_id[$1]}"
	done
}

attach_routed() {
	net_cable "$2" eth0 "$1" "veth-$2" 1500
	net_do_ip "$1" route add "10.3.0.$3" dev "veth-$2"
	net_do_ip "$1" route add "fd03::$3" dev "veth-$2"
	net_neighbour "$1" "veth-$2" "$2" "10.3.0.$3" "fd03::$3"
	route_through "$1" "$2" 3 "$3"
}

attach_bridged() {
	net_cable "$2" eth0 "$1" "veth-$2" 1500
	net_do_ip "$1" link set "veth-$2" master br0
	net_neighbour "$1" br0 "$2" "10.2.0.$3" "fd02::$3"
	route_through "$1" "$2" 2 "$3"
}

attach_switched() {
	net_cable "$2" eth0 "$1" "veth-$2" 1500
	net_do_ip "$1" link set "veth-$2" master br0
	give_addresses "$2" 0 "$3"
}

# attach_virtual TYPE MODE NODE NAME ID
attach_virtual() {
	net_do_sh "$4" nsenter --net="/run/netns/$3" \
		ip link add link eth0 name "$1" netns "$4" type "$1" mode "$2"
	net_do_ip "$4" link set "$1" name eth0 up
	give_addresses "$4" 0 "$5"
}

attach_macvlan() { attach_virtual macvlan bridge "$@"; }
attach_ipvlan() { attach_virtual ipvlan l2 "$@"; }

# policy ['NAME KEY=VALUE...']...: replaces the whole policy. "netns" alone means NAME's.
policy() {
	local tenant words

	for tenant; do
		tenant+=' '
		read -ra words <<<"${tenant/ netns / netns=${tenant%% *} }"
		printf '%s\n' "[${words[0]}]" "${words[@]:1}"
	done >/tmp/policy
	homactl tenant apply /tmp/policy 2>/tmp/refusal || { cat /tmp/refusal >&2; return 1; }
}

# gives CONDITION ARGUMENT...: runs tests/progs/tenants/jobs.c, and judges its figures with
# shell arithmetic. The figures of a job that did not run are unset, which is an error.
# Each case has four ports of its own, since senders remember what a port has asked of them.
gives() {
	local figures

	figures=$("$TENANT_PROGRAMS/jobs" -p $((4000 + 4 * tap_count)) "${@:2}") || return
	echo "${figures//$'\n'/ }"
	(set -u && eval "$figures" && (($1)))
}

# shares LEAST MOST ARGUMENT...: job a has that many percent of a busy link, and b the rest.
shares() {
	local both='(a_kbps + b_kbps)'

	gives "100 * a_kbps >= $1 * $both && 100 * a_kbps <= $2 * $both &&
	       $both > FULL * 80 / 100 && $both < FULL * 115 / 100" "${@:3}"
}

# intake_shares: the same at a receiver, where a tenant's first bytes come unasked and are paid
# for afterward. So this counts from the start, until well after both.
intake_shares() { shares "$1" "$2" -s 0 -t 1200 "${@:3}"; }

# near FIGURE KBPS: a condition for "gives".
near() { echo "$1 > $2 * 70 / 100 && $1 < $2 * 125 / 100"; }

# in_cgroup PATH: moves this shell.
in_cgroup() {
	[[ -d /sys/fs/cgroup$1 ]] || mkdir -p "/sys/fs/cgroup$1"
	echo 0 >"/sys/fs/cgroup$1/cgroup.procs"
}

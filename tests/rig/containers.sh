# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Containers as Docker's default network has them, and stateful firewalls.
#
#   container --+                                    +-- node0
#               +-- docker0 | host | eth0 -- switch -+
#   container --+                                    +-- node1
#
# "host" names the guest's first namespace, whose settings containers follow. It is at
# 10.0.0.100 and fd00::100. Every NAME works with "on", and resolves, as does NAME-6.
. tests/rig/echo.sh

declare -gA container_host=() container_number=() docker_last=()

# The first namespace outlives a topology, so its devices are put in a group to delete.
HOST_DEVICES=17

# containers_up [hosts= mtu=]: replaces any topology, and leaves the host without
# containers or connections. It does not touch the host's processes or Homa settings.
containers_up() {
	local hosts=2 mtu=1500 n

	net_options "hosts mtu" "$@" || return
	modprobe -a nf_conntrack br_netfilter || return
	if [[ -e /sys/class/net/docker0 ]]; then
		ip link del group "$HOST_DEVICES" && nft flush ruleset && forget_connections host ||
			return
	fi
	container_host=() container_number=() docker_last=()
	fabric_star "$hosts" "$mtu" || return
	net_sysctl switch net.bridge.bridge-nf-call-iptables 0
	net_sysctl switch net.bridge.bridge-nf-call-ip6tables 0

	net_id[host]=100
	net_links+="netns attach host 1"$'\n'
	net_wire host switch host "$mtu"
	net_do_ip switch link set host master bridge
	net_do_ip host link set eth0 group "$HOST_DEVICES"
	net_do_ip host address add 10.0.0.100/24 dev eth0
	net_do_ip host address add fd00::100/64 dev eth0 nodad
	printf '10.0.0.100 host\nfd00::100 host-6\n' >>/etc/hosts
	for ((n = 1; n <= hosts; n++)); do
		net_neighbour host eth0 "node$((n - 1))" "10.0.0.$n" "fd00::$n"
		net_neighbour "node$((n - 1))" eth0 host 10.0.0.100 fd00::100
	done
	net_apply && docker_host host
}

# docker_host NODE: a bridge for containers, masqueraded. As without Docker's proxy, a
# published port can also be reached from the host and from its containers.
docker_host() {
	local mac

	docker_last[$1]=1
	net_mac "$1"
	net_sysctl "$1" net.ipv4.ip_forward 1
	net_sysctl "$1" net.ipv6.conf.all.forwarding 1
	net_do_sh "$1" ip link add docker0 address "$mac" type bridge
	net_sysctl "$1" net.ipv4.conf.docker0.route_localnet 1
	net_sysctl "$1" net.ipv6.conf.docker0.accept_dad 0
	net_do_ip "$1" address add 172.17.0.1/16 dev docker0
	net_do_ip "$1" address add fd17::1/64 dev docker0 nodad
	net_do_ip "$1" link set docker0 group "$HOST_DEVICES" up
	net_apply && on "$1" nft -f - <<-EOF
		table inet docker {
			chain published {
			}
			chain admitted {
			}
			chain prerouting {
				type nat hook prerouting priority dstnat
				fib daddr type local jump published
			}
			chain output {
				type nat hook output priority -100
				ip6 daddr ::1 return
				fib daddr type local jump published
			}
			chain postrouting {
				type nat hook postrouting priority srcnat
				oifname docker0 fib saddr type local masquerade
				oifname != docker0 ip saddr 172.17.0.0/16 masquerade
				oifname != docker0 ip6 saddr fd17::/64 masquerade
			}
			chain forward {
				type filter hook forward priority filter; policy drop
				oifname docker0 ct state related,established accept
				oifname docker0 jump admitted
				iifname docker0 accept
			}
		}
	EOF
}

# container NAME [NODE [MTU]]: on that Docker host, by default "host". Each host's
# containers are numbered from 172.17.0.2 and fd17::2, so two hosts' addresses coincide.
container() {
	local host=${2:-host} n

	n=$((++docker_last[$host]))
	container_host[$1]=$host
	container_number[$1]=$n
	net_namespace "$1" $((110 + ${#container_host[@]}))
	net_cable "$1" eth0 "$host" "veth$n" "${3:-1500}"
	net_do_ip "$host" link set "veth$n" group "$HOST_DEVICES" master docker0
	net_do_ip "$host" link set "veth$n" type bridge_slave hairpin on
	net_neighbour "$host" docker0 "$1" "172.17.0.$n" "fd17::$n"
	net_do_ip "$1" address add "172.17.0.$n/16" dev eth0
	net_do_ip "$1" address add "fd17::$n/64" dev eth0 nodad
	net_do_ip "$1" route add default via 172.17.0.1
	net_do_ip "$1" route add default via fd17::1
	net_neighbour "$1" eth0 "$host" 172.17.0.1 fd17::1
	printf '172.17.0.%d %s\nfd17::%d %s-6\n' "$n" "$1" "$n" "$1" >>/etc/hosts
	net_apply && wait_for on "$1" ping -c 1 -W 0.1 172.17.0.1 >/dev/null
}

# publish CONTAINER PORT|native: its host passes that UDP port, or IP protocol 146, to it.
publish() {
	local n=${container_number[$1]} match="udp dport $2" family ip

	[[ $2 == native ]] && match='meta l4proto 146'
	for family in "ip ipv4 172.17.0.$n" "ip6 ipv6 fd17::$n"; do
		read -ra ip <<<"$family"
		cat <<-EOF
			add rule inet docker published meta nfproto ${ip[1]} $match dnat ${ip[0]} to ${ip[2]}
			add rule inet docker admitted ${ip[0]} daddr ${ip[2]} $match accept
			add rule inet docker postrouting ${ip[0]} saddr ${ip[2]} ${ip[0]} daddr ${ip[2]} $match masquerade
		EOF
	done | on "${container_host[$1]}" nft -f -
}

# firewall NODE drop|reject|accept [MATCH]: what becomes of arriving packets that belong to
# no connection of the node's own. MATCH, as in "udp dport 4146", lets some in.
firewall() {
	on "$1" nft -f - <<-EOF
		add table inet firewall
		delete table inet firewall
		table inet firewall {
			chain input {
				type filter hook input priority filter
				iif lo accept
				ct state established,related accept
				icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept
				${3:+$3 accept}
				counter $2
			}
		}
	EOF
}

# connections NODE: how many its conntrack holds.
connections() { on "$1" cat /proc/sys/net/netfilter/nf_conntrack_count; }

forget_connections() { on "$1" conntrack -F 2>/dev/null; }

# spare_addresses COUNT NODE...: puts those on that many more subnets, for new_addresses.
spare_addresses() {
	local node k

	spare_nodes=("${@:2}") spare_last=$1 subnet=0
	for node in "${spare_nodes[@]}"; do
		for ((k = 1; k <= $1; k++)); do
			net_do_ip "$node" address add "10.1.$k.${net_id[$node]}/24" dev eth0
			net_do_ip "$node" address add "fd01:$k::${net_id[$node]}/64" dev eth0 nodad
		done
	done
	net_apply
}

# new_addresses: moves their names to the next subnet, whose number is left in $subnet.
# Neither Homa nor conntrack knows anything of it, and that costs less than a new topology.
new_addresses() {
	local node address name lines=()

	((++subnet <= spare_last)) || { echo "out of spare addresses" >&2; return 1; }
	while read -r address name; do
		[[ " ${spare_nodes[*]} " == *" ${name%-6} "* ]] || lines+=("$address $name")
	done </etc/hosts
	for node in "${spare_nodes[@]}"; do
		lines+=("10.1.$subnet.${net_id[$node]} $node" "fd01:$subnet::${net_id[$node]} $node-6")
	done
	printf '%s\n' "${lines[@]}" >/etc/hosts
}

# calls [OPTION...] CLIENT,HOST[,SERVER]...: see tests/progs/callers/main.c.
calls() { tests/progs/callers/callers "$@"; }

# dual_calls: the same, with each route over both IPv4 and IPv6.
dual_calls() {
	local word words=()

	for word; do
		words+=("$word")
		[[ $word =~ ^([a-z0-9]+,[a-z0-9]+)(,[a-z0-9]+)?$ ]] &&
			words+=("${BASH_REMATCH[1]}-6${BASH_REMATCH[2]}")
	done
	calls "${words[@]}"
}

# hurried_calls MILLISECONDS ARGUMENT...: with that deadline, only the first few may fail.
hurried_calls() {
	dual_calls -t "$1" -m -n 30 -p 10 "${@:2}" && dual_calls -t "$1" -n 30 -p 50 "${@:2}"
}

# afresh COMMAND...: between hosts that have not met.
afresh() { new_addresses && "$@"; }

# everywhere NAME=VALUE: a setting of the host, which every other namespace follows.
everywhere() { echo "${1#*=}" >"/proc/sys/net/homa/${1%%=*}"; }

# switch_drops [MATCH...]: frames that match any of those vanish, and no others.
switch_drops() {
	local match

	{
		echo 'flush ruleset; add table bridge drops'
		echo 'add chain bridge drops forward { type filter hook forward priority 0; }'
		for match; do
			echo "add rule bridge drops forward $match drop"
		done
	} | on switch nft -f -
}

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034
# The parts that fabric.sh builds its topologies from. Starting a process is
# slow in an emulator, so commands gather here and net_apply runs them in bulk.

declare -gA net_id=() net_sh=() net_ip=() net_tc=() net_delay=() net_queue=()
net_links=
net_index=100

NO_SEGMENTATION='tso off tx-gso-list off'
for net_kind in udp sctp gre gre-csum ipxip4 ipxip6 udp_tnl udp_tnl-csum; do
	NO_SEGMENTATION+=" tx-$net_kind-segmentation off"
done

# on NAMESPACE COMMAND...
on() {
	nsenter --net="/run/netns/$1" --uts="/run/uts/$1" "${@:2}"
}

# spawn NAMESPACE COMMAND...: in the background, with the command's id in $!.
spawn() {
	nsenter --net="/run/netns/$1" --uts="/run/uts/$1" "${@:2}" &
}

# net_options NAMES WORD...: set the caller's variables from NAME=NUMBER words.
net_options() {
	local word

	for word in "${@:2}"; do
		if [[ " $1 " != *" ${word%%=*} "* || ! $word =~ =[0-9]+$ ]]; then
			echo "fabric: '$word' is not NAME=NUMBER with one of: $1" >&2
			return 2
		fi
		printf -v "${word%%=*}" %s "${word#*=}"
	done
}

net_do_ip() { net_ip[$1]+="${*:2}"$'\n'; }
net_do_tc() { net_tc[$1]+="${*:2}"$'\n'; }
net_do_sh() { net_sh[$1]+="${*:2}"$'\n'; }
net_sysctl() { net_do_sh "$1" "echo $3 >/proc/sys/${2//.//}"; }

# net_namespace NAME ID: all its devices get the MAC address that ends in ID.
net_namespace() {
	net_id[$1]=$2
	net_links+="netns add $1"$'\n'
	net_sysctl "$1" kernel.hostname "$1"
	net_do_ip "$1" link set lo up
}

# net_mac NAMESPACE: its address, in $mac.
net_mac() { printf -v mac 02:00:00:00:00:%02x "${net_id[$1]}"; }

# net_cable NAMESPACE DEVICE NAMESPACE DEVICE MTU
net_cable() {
	local mac ends=()

	# With equal indexes the kernel may take a second to notice the carrier.
	set -- "$5" "$1" "$2" "$3" "$4"
	while (($# > 1)); do
		net_mac "$2"
		ends+=("name $3 netns $2 index $((net_index++)) address $mac mtu $1")
		net_sysctl "$2" "net.ipv6.conf.$3.accept_dad" 0
		net_sysctl "$2" "net.ipv6.conf.$3.router_solicitations" 0
		net_do_ip "$2" link set "$3" txqueuelen 30000 up
		set -- "$1" "${@:4}"
	done
	net_links+="link add ${ends[0]} type veth peer ${ends[1]}"$'\n'
}

# net_neighbour NAMESPACE DEVICE PEER ADDRESS...: no first packet waits for ARP.
net_neighbour() {
	local mac address

	net_mac "$3"
	for address in "${@:4}"; do
		net_do_ip "$1" neighbour add "$address" dev "$2" lladdr "$mac"
	done
}

# net_wire HOST SWITCH PORT MTU: a cable that carries only wire-sized frames.
net_wire() {
	net_cable "$1" eth0 "$2" "$3" "$4"
	net_do_sh "$1" ethtool -K eth0 "$NO_SEGMENTATION" gro on
	net_do_sh "$2" ethtool -K "$3" "$NO_SEGMENTATION"
}

net_load_nic() {
	[[ -d /sys/module/modelnic ]] ||
		insmod "${HOMA_RIG_MODULES:?not built for this kernel}/nic/modelnic.ko"
}

# net_nic HOST SWITCH PORT MTU BOND MBPS: as net_wire, from a model NIC.
net_nic() {
	net_cable "$1" cable0 "$2" "$3" "$4"
	net_do_sh "$2" ethtool -K "$3" "$NO_SEGMENTATION"
	net_plug_nic "$1" "${@:4}"
}

# net_plug_nic HOST MTU BOND MBPS: a model NIC on the host's cable0.
net_plug_nic() {
	local nic=eth0 queue

	(($3)) && nic=nic0
	net_load_nic || return
	net_sysctl "$1" net.ipv6.conf.cable0.disable_ipv6 1
	net_do_sh "$1" ip link add "$nic" link cable0 type modelnic
	(($4)) && net_do_sh "$1" ethtool -s "$nic" speed "$4"
	if (($3)); then
		net_do_sh "$1" ip link add eth0 mtu "$2" type bond mode active-backup
		net_do_ip "$1" link set nic0 master eth0
	fi
	net_sysctl "$1" net.ipv6.conf.eth0.accept_dad 0
	net_sysctl "$1" net.ipv6.conf.eth0.router_solicitations 0
	net_do_ip "$1" link set eth0 up
	net_do_tc "$1" qdisc add dev "$nic" root handle 1: mq
	for queue in 1 2 3 4; do
		net_do_tc "$1" qdisc add dev "$nic" parent "1:$queue" fq
	done
}

# net_tbf MBPS MTU: a burst of one frame, with a little room for a late timer.
net_tbf() { tbf="tbf rate $1mbit burst $(($2 + 100)) limit 100mb"; }

# net_shape_host HOST MBPS MTU: no netem here, since it would orphan skbs.
net_shape_host() {
	local tbf

	(($2)) || return 0
	net_tbf "$2" "$3"
	net_do_tc "$1" qdisc add dev eth0 root handle 1: "$tbf"
	net_do_tc "$1" qdisc add dev eth0 parent 1:1 handle 2: fq
}

# net_red FRAMES MTU: a step at that backlog, with the least averaging.
net_red() {
	local frame=$(($2 + 14))

	red="red limit 100mb min $(($1 * frame)) max $(($1 * frame + frame / 2))"
	red+=" avpkt $frame burst $1 probability 1 bandwidth 10gbit"
}

# net_shape_port SWITCH PORT MBPS DELAY_US MTU QUEUES BUFFER ECN
#
#   netem (delay) > tbf (rate) > red (drops) > red (marks) > prio (queues)
#
# The delay line comes first, so both reds judge the sum of the queues and
# nothing else. It also orphans skbs, which spares senders a backpressure that
# no switch gives.
net_shape_port() {
	local add=(net_do_tc "$1" qdisc add dev "$2") tbf red parent=3: prio p tos

	net_delay[$1/$2]=$4
	"${add[@]}" root handle 1: netem limit 1000000 delay "$4us"
	(($3)) || return 0
	net_tbf "$3" "$5"
	"${add[@]}" parent 1:1 handle 2: "$tbf"
	net_red "$7" "$5"
	"${add[@]}" parent 2:1 handle 3: "$red"
	if (($8)); then
		net_red "$8" "$5"
		"${add[@]}" parent 3:1 handle 4: "$red" ecn nodrop
		parent=4:
	fi

	# The handle is unique in the fabric: fabric_watch knows ports by it.
	net_queue[$1/$2]=$((net_index++))
	printf -v prio %x: "${net_queue[$1/$2]}"
	"${add[@]}" parent "${parent}1" handle "$prio" prio bands 8 \
		priomap 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
	add=(net_do_tc "$1" filter add dev "$2" parent "$prio")
	for p in 0 7 6 5 4 3 2 1; do
		printf -v tos %#x $((p << 5))
		"${add[@]}" protocol ip prio 4 u32 match ip tos "$tos" 0xe0 \
			flowid "$prio$((8 - p * $6 / 8))"
		"${add[@]}" protocol ipv6 prio 6 u32 match ip6 priority "$tos" 0xe0 \
			flowid "$prio$((8 - p * $6 / 8))"
	done
}

# net_apply: may be used again, to add to a topology.
net_apply() {
	local name script enter jobs=() status=0

	mkdir -p /run/uts
	ip -batch - <<<"$net_links" || return
	for name in "${!net_ip[@]}"; do
		script="${net_sh[$name]}ip -batch - <<.
${net_ip[$name]}."
		[[ ${net_tc[$name]-} ]] && script+="
tc -batch - <<.
${net_tc[$name]}."
		enter=(nsenter --uts="/run/uts/$name")
		if [[ ! -e /run/uts/$name ]]; then
			: >"/run/uts/$name"
			enter=(unshare --uts="/run/uts/$name" nsenter)
		fi
		"${enter[@]}" --net="/run/netns/$name" sh -ec "$script" &
		jobs+=("$!")
	done
	for name in "${jobs[@]}"; do
		wait "$name" || status=1
	done
	net_links='' net_sh=() net_ip=() net_tc=()
	return "$status"
}

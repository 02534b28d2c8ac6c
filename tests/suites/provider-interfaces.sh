#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The provider's choice of interface, as a host gains and loses devices. The
# script runs itself in a guest with three NICs that lead nowhere.
# guest: none

if (($# == 0)); then
	read -ra flags <<<"${GUEST_FLAGS-}"
	for n in 0 1 2; do
		QEMU_ARGS+=" -netdev hubport,id=hub$n,hubid=$n"
		QEMU_ARGS+=" -device virtio-net-pci,netdev=hub$n,romfile="
	done
	export QEMU_ARGS
	exec tests/rig/guest --cpus 1 --mem 1024 "${flags[@]}" -- "$0" inside
fi

. tests/rig/mpi.sh
. tests/rig/tap.sh

export FI_PROVIDER=homa

# chooses INTERFACE [FORMAT]: and offers nothing else.
chooses() {
	local output

	output=$(fi_info -p homa -v) || return
	grep -E 'name:|_addr|addr_format' <<<"$output"
	[[ $(grep -c 'prov_name: homa' <<<"$output") == 1 ]] &&
		grep -qx " *name: $1" <<<"$output" &&
		grep -qx " *addr_format: ${2:-FI_SOCKADDR_IN}" <<<"$output"
}

running() { [[ $(ip -o link show "$1") =~ state\ (UP|UNKNOWN) ]]; }

# raise DEVICE ADDRESS
raise() {
	ip address add "$2" dev "$1" && ip link set "$1" up && wait_for running "$1"
}

# As Docker would, with one container.
add_docker() {
	ip -batch - <<-END && raise docker0 172.17.0.1/16
		link add docker0 type bridge
		link add veth0 up master docker0 type veth peer name inside0
		link set inside0 up
	END
}

speed() { ethtool -s "$1" speed "$2" duplex full; }

check "a host with nothing else uses loopback" chooses lo

must add_docker
check "a container bridge alone is refused, with the remedy" \
	fails_with FI_HOMA_IFACE fi_info -p homa
FI_HOMA_IFACE=docker0 check "FI_HOMA_IFACE takes even that" chooses docker0
FI_HOMA_IFACE=eth9 check "but not a device that is missing" fails_with eth9 fi_info -p homa

must ip link add kube0 type dummy
must raise kube0 10.0.0.1/32
must ip link add tunnel0 type vxlan id 1 dstport 4789
must raise tunnel0 10.0.0.2/32
check "so are dummy devices and tunnels" fails_with FI_HOMA_IFACE fi_info -p homa
must ip route add default dev tunnel0
check "unless one has the default route" chooses tunnel0
must ip route del default

must ip link add uplink type veth peer name outside
must ip link set outside up
must ip address add fd00::1/64 dev uplink nodad
must ip link set uplink up
must wait_for running uplink
check "a container uses its veth, here with IPv6" chooses uplink FI_SOCKADDR_IN6
must raise uplink 10.1.0.1/24
check "and IPv4 once it has that" chooses uplink

must modprobe virtio_net
must raise eth0 192.168.3.1/24
check "a NIC comes before all of those, though it is listed last" chooses eth0
must raise eth1 192.168.2.1/24
must raise eth2 192.168.1.1/24
for nic in eth0 eth1 eth2; do
	must speed "$nic" 1000
done
check "among equal NICs, the lowest address wins" chooses eth2
must ip route add default via 192.168.3.254
check "unless another has the default route" chooses eth0
must speed eth1 25000
check "and the fastest wins over both" chooses eth1
must ip link set eth1 down
check "if it is up" chooses eth0

must ip address flush dev eth1
must ip link add bond0 type bond mode active-backup
must ip link set eth1 master bond0
must raise bond0 192.168.4.1/24
check "a bond counts as its NIC" chooses bond0
must ip address flush dev bond0
must ip link add vlan5 link bond0 type vlan id 5
must raise vlan5 192.168.5.1/24
check "so does a VLAN on that" chooses vlan5
must ip address flush dev vlan5
must ip link add br0 type bridge
must ip link set vlan5 master br0
must raise br0 192.168.6.1/24
check "and a bridge on that" chooses br0
finish

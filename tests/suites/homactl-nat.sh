#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# What 'homactl check' says of containers, NAT and stateful firewalls, from inside
# and from the host.
# guest: --kernel stock --clock icount
# shellcheck disable=SC2317
. tests/rig/containers.sh
. tests/rig/homactl.sh

# As in a real container, it can see no other namespace.
inside() { on "$1" "${NOBODY[@]}" /tmp/homactl check "${@:2}"; }

# works_with_note PATTERN COMMAND...
works_with_note() {
	local output

	output=$(without '(warning|failed) ' "${@:2}") || { echo "$output"; return 1; }
	echo "$output"
	[[ $output =~ $1 ]]
}

cp tools/homactl/homactl /tmp
must containers_up
for name in c1 c2 c3; do
	must container "$name"
done
must echo_server node0

check "one native client behind masquerade is a note" works_with_note \
	'ok +reach.*note +nat .* only one native client.*ok +server.*ok +mtu.*ok +loss +0 ' \
	inside c1 node0:4000
must on c1 homactl ping -c 1 node0-6 >/dev/null
check "which its host gives too" works_with_note \
	'note +nat +172.17.0.2 calls 10.0.0.1 natively, masqueraded as 10.0.0.100' homactl check
check "a second one is sent to its host, and no firewall is blamed" without firewall \
	fails_with "another may have that place: 'homactl check' on this container's host.*udp_port" \
	inside c2 node0
check "also over IPv6" fails_with 'another may have that place' inside c2 node0-6
check "it knows that its calls go unanswered" says 'warning +peers +no call to .* and 1 more' \
	inside c2
check "the host names both clients" fails_with \
	'nat +172.17.0.3 \(namespace c2\) cannot call 10.0.0.1 .* 172.17.0.2 holds .*udp_port' \
	homactl check
check "also over IPv6" fails_with 'fd17::3 \(namespace c2\) cannot call fd00::1 .* fd17::2 holds' \
	homactl check
check "the host is itself a second client" without firewall fails_with \
	'failed +reach +this host cannot call 10.0.0.1 .* 172.17.0.2 holds' homactl check node0
check "a user who cannot read conntrack is told" says 'note +nat +not checked' inside host

must forget_connections host
must firewall node1 drop 'meta l4proto udp'
check "a firewall beyond NAT is left open as a cause" fails_with 'is filtered' inside c1 node1
check "and the host then blames no client" without 'cannot call' homactl check
must firewall node1 accept

must forget_connections host
must echo_server c3
must publish c3 native
check "native DNAT: the client gives it as a cause" fails_with \
	'reach +10.0.0.100 is up.* meets DNAT.*udp_port' inside node1 host:4000
check "the host names it" fails_with \
	"failed +nat +native Homa cannot cross DNAT.* 10.0.0.2's packets for 10.0.0.100 to 172.17.0.4" \
	homactl check
check "so does the container" says 'warning +checksum .* DNAT .*udp_port' inside c3
calling node1 host -s 1
check "as a failure while it goes on" fails_with 'failed +checksum .* DNAT' inside c3
end "$!"
sleep 62
check "the host does not dwell on it" without ' DNAT' homactl check

must setting udp_port=4146 host
must setting udp_port=0 node1
check "a peer with no udp_port" fails_with 'does not take Homa over UDP.*udp_port' inside c1 node1
must setting udp_port=4146 node1
for name in c1 c2; do
	check "in UDP, $name behind masquerade is a note" works_with_note \
		'ok +reach.*note +nat .* one UDP flow.* one path.*ok +server.*ok +mtu.*ok +loss +0 ' \
		inside "$name" node0:4000
done
must loses node0 50
check "loss is measured through NAT" fails_with 'failed +loss .* lost \([45]\.[0-9]%' \
	inside c1 node0
must loses node0 0

must setting udp_port=0 c2
must firewall node0 drop 'udp dport 4146'
check "a container with no udp_port is told which to set" fails_with \
	'set net.homa.udp_port=4146 here' inside c2 node0
check "and its host sees that" says $'(^|\n)c2 +warning +settings +net.homa.udp_port is 0 here' \
	homactl check -A
check "a server that admits only the UDP port is sound" works_with_note \
	'ok +mtu +packets of 1500' inside c1 node0:4000
must firewall node0 drop 'udp dport 9'
check "one that does not is blamed" fails_with 'is up, but UDP port 4146 is blocked.*firewall' \
	inside node1 node0
must firewall node0 accept

must forget_connections node1
must firewall node1 drop
check "an established-only firewall is a note" works_with_note \
	'note +nat .* one UDP flow.*ok +server.*ok +mtu' inside node1 node0-6:4000
must firewall node1 accept

check "an unpublished server is explained" fails_with 'failed +server .* UDP port published' \
	inside node1 host-6:4000
must publish c3 4146
must forget_connections host
check "a published one is sound" works_with_note 'ok +server.*ok +mtu +packets of 1500' \
	inside node0 host:4000
must setting udp_port=0 c3
check "unless it has no udp_port" fails_with 'does not take Homa over UDP.*For a container' \
	inside node0 host:4000

must on node1 ip link set eth0 mtu 9000
must echoes node1 node0 -q -s 100k
check "a path MTU that Homa has found is shown" json node1 peers \
	'any(.peer_address == "10.0.0.1" and .path_mtu >= 1500 and .path_mtu <= 1504)'
check "as a note" says 'note +mtu +large packets to 10.0.0.1 vanish' inside node1
check "translation is shown" says '10.0.0.1 .* -  +yes' on c1 homactl peers -w
finish

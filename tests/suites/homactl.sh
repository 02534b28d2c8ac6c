#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# What homactl shows, and whether it and the other tools name each fault. On
# the instruction clock, time limits cost nothing and no busy host trips them.
# guest: --kernel stock --clock icount
# shellcheck disable=SC2317
. tests/rig/echo.sh
. tests/rig/homactl.sh

# firewall NODE HOOK RULE: in place of the one before.
firewall() {
	on "$1" nft "flush ruleset; table inet t {
		chain c { type filter hook $2 priority 0; $3; }; }"
}

counts_an_interval() {
	local watcher line

	exec {watcher}< <(on node1 homactl counters -j -i 0.5 REQUESTS_rec)
	read -ru "$watcher" line && [[ $line == '{"requests_received":0}' ]] &&
		echoes node0 node1 -s 1 -n 5 || return
	local sum=0
	while ((sum < 5)) && read -ru "$watcher" line; do
		sum=$((sum + ${line//[^0-9]/}))
	done
	exec {watcher}<&-
	((sum == 5))
}

hides_from_others() {
	local output

	output=$(on node1 "${NOBODY[@]}" sh -c "/tmp/homactl -j; /tmp/homactl -j rpcs")
	echo "$output"
	[[ $output == *'"local_port":4001'*waiting_for* ]] &&
		[[ $output != *'"pid"'* && $output != *'"id"'* ]]
}

# Echoes of 20 KB, which a delay keeps to a few hundred a second. Their id is left in $!.
load() {
	must on node1 tc qdisc replace dev eth0 root netem delay 3ms
	calling node0 node1 -s 20k -n 1M
}

raises_no_false_alarm() {
	must loses node1 2
	load
	check "rare loss, after that, is no fault" says 'ok +loss +no steady.*ok +loss +[0-3] of 500' \
		on node0 homactl check -i 1 node1
	end "$!"
	must loses node1 0
	must on node1 tc qdisc replace dev eth0 root pfifo
	must on node0 tc qdisc add dev eth0 root netem delay 200us 200us
	check "answers that are only late are not lost" says 'ok +loss +0 of 500' \
		on node0 homactl check node1
	must on node0 tc qdisc replace dev eth0 root tbf rate 40mbit burst 20k limit 10m
	must loses node1 2
	spawn node0 homa_test client node1 -q -s 20M -n 1
	must wait_for says 20000000 on node1 homactl rpcs >/dev/null
	check "nor is rare loss in one long message" says 'ok +loss' on node0 homactl check
	end "$!"
	must on node0 tc qdisc del dev eth0 root
}

cp tools/homactl/homactl /tmp
must fabric_pair
must echo_server node1

check "sockets shows the owner" says \
	"inet6 +\*:4000 +server .* homa_test\($server\)" on node1 homactl
check "ping needs no server or privilege" says '2 of 2 answered' \
	on node0 "${NOBODY[@]}" /tmp/homactl ping -c 2 node1
check "ping times a server" says '^\[\{"rtt_ns":[1-9][0-9]*\}\]$' \
	on node0 homactl ping -j -c 1 -s 100k '[fd00::2]:4000'
check "peers shows the round trip" says 'fd00::2 +[0-9.]+[um]s +3 ' \
	on node0 homactl peers
check "counters agree with /proc" says \
	"^sent_msg_bytes +$(metric node0 sent_msg_bytes)$" \
	on node0 homactl counters 'sent_msg*'
check "counters -i shows what is new" counts_an_interval
check "check passes a sound path" says \
	'ok +reach.*ok +server.*ok +mtu +packets of 1500 .*ok +loss +0 of 500 ' \
	on node0 "${NOBODY[@]}" /tmp/homactl check node1:4000
check "bad input is named" fails_with "--interval must .* not '1,5'" \
	homactl ping -i 1,5 localhost

check "a missing server: homa_test" fails_with 'no server on that port' \
	echoes node0 node1:4002
check "a missing server: check" fails_with 'failed +server .*no server' \
	on node0 homactl check node1-6:4002

spawn node1 tests/progs/libhoma/deaf_server
deaf=$!
must wait_for says :4001 on node1 homactl >/dev/null
spawn node0 homa_test client node1:4001 -s 1M -n 3 -c 3 -t 0
caller=$!
must wait_for says 'read.*read' on node1 homactl rpcs >/dev/null
check "rpcs shows the server's side" json node1 rpcs '
	map(select(.local_port == 4001) | [.waiting_for, .rx_received == .rx_length]) |
	sort == [["pool", false], ["read", true], ["read", true]]'
check "rpcs shows the client's side" says \
	'10.0.0.2:4001 +client +[0-9]+ .* 1000000/1000000/1000000 +- +response' \
	on node0 homactl rpcs
check "other users see no process and no id" hides_from_others
check "a full pool: check" fails_with \
	"port 4001 \(deaf_server, pid $deaf\): its buffer pool is full" \
	on node1 homactl check
check "and it is named for not reading" fails_with \
	"failed +sockets +port 4001 \(deaf_server, pid $deaf\): requests wait unread: 2," \
	on node1 homactl check
check "a full pool: homa_test" fails_with 'buffer pool is full' \
	echoes node0 node1:4001 -s 1M -t 1
kill "$deaf" "$caller"

kill -STOP "$server"
check "a stopped server is a warning" says 'warning +sockets +port 4000 .* is stopped' \
	on node1 homactl check
spawn node0 homa_test client node1 -q -s 1 -n 3 -c 3
must wait_for has_unread node1 3
check "and a failure with requests unread" fails_with \
	"\(homa_test, pid $server\): the process is stopped, with requests unread: 3;" \
	on node1 homactl check
kill -CONT "$server"
wait "$!"

must exhibit node1 4003 slow
calling node0 node1:4003 -s 1 -n 1M -c 2
check "a slow server with a short queue is well" says 'ok +sockets' on node1 homactl check
end "$!"
calling node0 node1:4003 -s 1 -n 1M -c 100
check "one that is behind is a warning" says 'warning +sockets +port 4003 .* is behind' \
	on node1 homactl check
end "$!" "$started"
must exhibit node1 4003 launcher
check "a port with no pool is a warning" says 'warning +sockets +port 4003 .* no buffer pool' \
	on node1 homactl check
check "and no full pool to Prometheus" without 'pool_free_bytes[{][^}]*"4003"' \
	on node1 homactl prometheus
launcher=$started
must exhibit node1 4003 draining idle
check "but not once it is served" says 'note +sockets +port 4003 .* draining.*ok +sockets' \
	on node1 homactl check
end "$started" "$launcher"

# Whole batches cross a veth, so loss is counted in packets only without them.
must on node0 ethtool -K eth0 gso off tx-udp-segmentation off >/dev/null
must loses node1 50
check "5% loss is measured" fails_with \
	'failed +loss +[0-9]+ of 500 round trips to 10.0.0.2 were lost \((4\.[5-9]|5\.[0-5])%' \
	on node0 "${NOBODY[@]}" /tmp/homactl check node1
load
check "and the sender sees it in its traffic" fails_with \
	'failed +loss +[3-9]\.[0-9]% of the bytes to 10.0.0.2 ' on node0 homactl check -i 0.5
check "as does the receiver" fails_with \
	'failed +loss +[3-9]\.[0-9]% of the bytes from 10.0.0.1 ' on node1 homactl check -i 0.5
end "$!"
check "when traffic stops it is a note" says 'note +loss +[1-9]\.[0-9]% of all bytes to' \
	on node0 homactl check
must loses node1 0
load
check "and once traffic flows well, it is forgotten" says 'ok +loss +no steady' \
	on node0 homactl check -i 0.5
end "$!"
raises_no_false_alarm

must firewall node1 input 'meta l4proto 146 drop'
check "a blocked protocol: check" fails_with 'is up, but IP protocol 146 is blocked' \
	on node0 homactl check node1
check "a blocked protocol: homa_test" fails_with 'firewall drops IP protocol 146' \
	echoes node0 node1
must firewall node1 input 'meta l4proto 146 reject with icmpx admin-prohibited'
check "a firewall that rejects is named" fails_with 'a firewall rejects IP protocol 146' \
	on node0 homactl check node1-6
must firewall node1 input 'drop'
check "a dead host is told apart" fails_with 'neither Homa nor UDP' \
	on node0 homactl check node1
must on node1 nft flush ruleset

must setting udp_port=4146 node0
check "UDP on one side only" fails_with 'the same net.homa.udp_port' \
	on node0 homactl ping node1
must setting udp_port=4146 node1
check "UDP on both" says 'ok +reach.*ok +server' on node0 homactl check node1:4000
must firewall node0 output 'udp dport 4146 drop'
check "this host's own firewall is named" fails_with "own firewall rejects UDP port 4146" \
	on node0 homactl check node1
must on node0 nft flush ruleset
must setting udp_port=0 node0

must on node0 ip link set eth0 mtu 9000
for host in node1 node1-6; do
	check "an MTU mismatch toward $host is a note" says \
		'note +mtu +MTU mismatch: .* 9000 bytes .* those of 1500 arrive' \
		on node0 homactl check "$host"
done
must on node0 ethtool -K eth0 sg off >/dev/null
check "an offload that is off" says "warning .*'ethtool -K eth0 sg on'" \
	on node0 homactl check

fabric_down
must wait_for rmmod homa 2>/dev/null
for command in homa_test 'homa_test server' 'cp_node server' homactl \
	'cp_node client --servers 127.0.0.1 --count 1' 'homactl ping 127.0.0.1' \
	'examples/echo_client 127.0.0.1 x'; do
	# shellcheck disable=SC2086
	check "no module: $command" fails_with 'module is not loaded.*insmod' $command
done
check "no module: check says why" fails_with "not installed for Linux [0-9]" \
	homactl check
finish

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Who gets a link, when and how: each term of a policy, for cgroups and containers, and no policy.
# node4 loses a fifth of what reaches it.
# guest: --kernel stock --clock icount
. tests/rig/tenants.sh

SHORT=size=10000,depth=8

# Paths 49160-49163 and 49215.
PATHS='(0xf00 | 1 << 63)'

# capped ARGUMENT...: job a gets 4 Mbit/s.
capped() { gives "$(near a_kbps 4000)" "$@"; }

# Resent bytes are a fifth or more, so they would show if they were free.
capped_under_loss() { gives 'a_kbps > 2000 && a_kbps < 4500 && a_resent > 30000' -t 1000 "$1"; }

# queueing COMMAND...: replaces node0's qdiscs.
queueing() { printf '%s\n' 'qdisc del dev eth0 root' "$@" | on node0 tc -batch -; }

# classify PARENT CLASS JOB: a filter for the first job, 0, or the second, by its server's port.
classify() { echo "filter add dev eth0 parent $1 protocol ip u32 match u16 $3 3 at 22 flowid $2"; }

# htb_classes SLOW_JOB
htb_classes() {
	queueing 'qdisc add dev eth0 root handle 1: htb default 1 r2q 100' \
		'class add dev eth0 parent 1: classid 1:1 htb rate 19mbit' \
		'class add dev eth0 parent 1: classid 1:2 htb rate 5mbit' "$(classify 1: 1:2 "$1")"
}

# slow_band SLOW_JOB
slow_band() {
	queueing 'qdisc add dev eth0 root handle 1: tbf rate 25mbit burst 1600 limit 100mb' \
		'qdisc add dev eth0 parent 1:1 handle 2: prio' \
		'qdisc add dev eth0 parent 2:1 tbf rate 500kbit burst 1600 limit 100mb' \
		"$(classify 2: 2:1 "$1")"
}

# in_windows LEAST_KBPS JOB: the margin is for what a link's queue holds as the window closes.
in_windows() { gives "a_late < 10 && a_kbps > $1" -t 800 -w 80/200 "$2"; }

on_paths() { gives "a_paths == $PATHS && !a_strays" -t 200 "$1"; }

# echoes_in CGROUP NODE HOST OPTION...
echoes_in() { (in_cgroup "$1" && echoes "${@:2}" -q); }

# counts NAME CONDITION
counts() { homactl -j tenant show "$1" | jq -en "input[0] | debug | $2"; }

# Some bytes may go twice, if a timer is early.
count_echoes() {
	local bytes='all(.sent_bytes, .received_bytes; . >= 150000 and . < 160000)'

	echoes_in /client node0 node1 -s 50000 -n 3 &&
		counts client "$bytes and .client_rpcs == 3 and .server_rpcs == 0" &&
		counts server "$bytes and .client_rpcs == 0 and .server_rpcs == 3 and .sockets == 1"
}

count_loopback() {
	gives 'a_rpcs > 5' -t 20 a,node0,node0,cgroup=/local,size=100000 &&
		counts local '.sent_bytes == 0 and .received_bytes == 0'
}

count_resends() { echoes_in /lossy node1 node4 -s 100000 && counts lossy '.sent_bytes > 110000'; }

# The client waits for its own cap, for 200 ms each way.
count_waits() {
	echoes_in /slow node0 node1 -s 100000 -n 2 &&
		counts slow 'all(.send_wait_ns, .receive_wait_ns; . > 1e8 and . < 1e9)'
}

must tenants_up 5
must attach routed node0 routed0 routed1
must attach bridged node0 bridged0 bridged1
must attach switched node3 switched0 switched1
must attach macvlan node1 macvlan0
must attach ipvlan node2 ipvlan0
must net_apply
must loses node4 200

check "no policy: shorter messages take the link" \
	shares 1 15 a,node0,node1,cgroup=/a b,node0,node2,cgroup=/b,$SHORT
for kind in routed bridged switched; do
	check "no policy: $kind containers send shortest first" \
		shares 1 20 "a,${kind}0,node1" "b,${kind}1,node2,size=100000"
done
check "no policy: a macvlan and its host do" shares 1 20 a,macvlan0,node0 b,node1,node2,size=100000
check "no policy: an ipvlan and its host do" shares 1 20 a,ipvlan0,node0 b,node2,node1,size=100000
check "no policy: containers are granted shortest first" \
	shares 0 20 a,node1,routed0 b,node2,bridged0,size=200000,depth=3

must policy 'a cgroup=/a' 'b cgroup=/b'
check "1:1 at a sender, 1 MB against 10 KB" \
	shares 35 65 a,node0,node1,cgroup=/a b,node0,node2,cgroup=/b,$SHORT
check "1:1 at a receiver" \
	intake_shares 35 65 a,node1,node0,cgroup=/a b,node2,node0,cgroup=/b,$SHORT
check "1:1 between the same two hosts, one socket against eight" \
	intake_shares 35 65 a,node0,node1,cgroup=/a b,node0,node1,cgroup=/b,$SHORT,sockets=8,depth=2

must policy 'a cgroup=/a weight=3' 'b cgroup=/b'
check "3:1 at a sender" shares 65 85 a,node0,node1,cgroup=/a b,node0,node2,cgroup=/b,$SHORT
check "3:1 at a receiver" \
	intake_shares 65 85 a,node1,node0,cgroup=/a b,node2,node0,cgroup=/b,$SHORT
check "3:1 at a receiver that short messages already fill" \
	intake_shares 65 85 b,node2,node3,cgroup=/b,$SHORT a,node1,node3,cgroup=/a
check "3:1 for responses, against sockets of no tenant" \
	shares 65 85 a,node1,node0,cgroup=/a,download b,node2,node0,$SHORT,download
check "a share that is not used goes to others" \
	gives 'a_rpcs > 10 && b_kbps > FULL * 85 / 100' \
	a,node0,node1,cgroup=/a,size=100,depth=1 b,node0,node2,cgroup=/b

must policy 'rest cgroup=/ weight=3' 'b cgroup=/b'
check "the root cgroup names the sockets of no other tenant" \
	shares 65 85 a,node0,node1 b,node0,node2,cgroup=/b,$SHORT

must policy {routed,bridged,switched}0' weight=3 netns' {routed,bridged,switched}'1 netns'
for kind in routed bridged switched; do
	check "3:1 from $kind containers" shares 65 85 "a,${kind}0,node1" "b,${kind}1,node2,$SHORT"
	check "3:1 into $kind containers" \
		intake_shares 65 85 "a,node1,${kind}0" "b,node2,${kind}1,$SHORT"
done
check "3:1 between a container and its host, over IPv6" \
	shares 65 85 a,routed0,node1,ipv6 b,node0,node2,ipv6,$SHORT

must policy 'a cgroup=/a rate=4mbit' 'bridged0 netns rate=4mbit'
check "a cap holds at a sender, over all its sockets" capped a,node0,node1,client=/a,sockets=3
check "and at a receiver" capped -t 1000 a,node0,node1,server=/a
check "and for responses" capped a,node0,node1,server=/a,download
check "and for one-packet messages at a sender" capped a,node0,node1,client=/a,size=500
check "and at a receiver" capped a,node0,node1,server=/a,size=1400,depth=16
check "a tiny packet counts as 128 bytes" \
	gives "$(near 'a_kbps * 128 / 32' 4000)" -t 200 a,node0,node1,client=/a,size=32,depth=64
check "a container's cap holds as it sends" capped a,bridged0,node1
check "and as it receives" capped a,node1,bridged0,$SHORT
check "each direction has the whole cap" gives "$(near a_kbps 4000) && $(near b_kbps 4000)" \
	a,node0,node1,client=/a b,node2,node0,server=/a,$SHORT
check "others get what a cap leaves" gives "$(near a_kbps 4000) && b_kbps > 16000" \
	a,node0,node1,cgroup=/a,$SHORT b,node0,node1
check "resent bytes count toward a sender's cap" capped_under_loss a,node0,node4,client=/a,size=50000
check "and toward a receiver's" capped_under_loss a,node0,node4,server=/a,size=50000

must policy 'low cgroup=/low priorities=0-2' 'high cgroup=/high priorities=4-6'
check "DATA keeps to its tenant's priorities, and grants keep the top one" \
	gives 'a_levels && !(a_levels & ~0x07) && b_levels && !(b_levels & ~0x70) &&
	       a_grants == 0x80 && b_grants == 0x80' \
	a,node0,node1,cgroup=/low,size=100000 b,node0,node2,cgroup=/high,size=100000
check "short messages have the top of the range, and long ones the bottom" \
	gives 'a_levels == 0x40 && b_levels & 0x10' -t 200 \
	a,node0,node1,cgroup=/high,size=100,depth=1,ipv6 b,node0,node1,cgroup=/high,ipv6
check "responses and resent bytes keep to the server's range" \
	gives 'a_resent && !(a_levels & ~0x07)' a,node4,node1,server=/low,size=20000,download

must policy 'a cgroup=/a period=200ms windows=0-80ms' \
	'b cgroup=/b period=200ms windows=0-30ms,50ms-80ms'
check "a tenant sends within its window" in_windows 7000 a,node0,node1,client=/a
check "or windows, also one-packet messages" in_windows 3000 a,node0,node1,client=/b,size=900
check "and resends within it" \
	gives 'a_late < 10 && a_resent > 20000' -t 800 -w 80/200 a,node0,node4,cgroup=/a,size=50000
check "a receiver grants within it" gives 'a_late < 30 && a_kbps > 6000' -t 800 -w 80/200 \
	a,node0,node1,server=/a
check "others have the link outside it" gives 'a_late < 10 && b_late > 70 && b_kbps > FULL / 2' \
	-w 80/200 a,node0,node1,cgroup=/a b,node0,node2

must policy 'a cgroup=/a paths=49160-49163,49215'
check "native IPv6 takes all of a tenant's flow labels, and no others" \
	on_paths a,node0,node1,client=/a,ipv6
check "one-packet messages keep to them" gives "a_paths && !(a_paths & ~$PATHS) && !a_strays" \
	-t 100 a,node0,node1,client=/a,ipv6,size=100
must sysctl -q net.homa.udp_port=4146
check "UDP takes all of its source ports, and no others" on_paths a,node0,node1,client=/a
check "so do responses, over IPv6" on_paths a,node0,node1,server=/a,download,ipv6
check "and resent bytes" gives "a_resent && !(a_paths & ~$PATHS) && !a_strays" \
	a,node0,node4,client=/a,size=20000
must sysctl -q net.homa.udp_port=0

must policy
check "SO_MAX_PACING_RATE paces a socket" gives "$(near a_kbps 4000)" a,node0,node1,pace=500000
check "and its one-packet responses" gives "$(near a_kbps 4000)" \
	a,node0,node1,pace=500000,size=1000,download
check "and slows no other socket" gives "$(near a_kbps 2000) && b_kbps > 18000" \
	a,node0,node1,pace=250000,size=100000 b,node0,node1
check "SO_PRIORITY does nothing outside a tenant" \
	shares 0 20 a,node0,node1,priority=4 b,node0,node2,size=100000
must policy 'a cgroup=/a' 'b cgroup=/b'
check "pacing works within a tenant" gives "$(near a_kbps 2000) && b_kbps > 18000" \
	a,node0,node1,cgroup=/a,pace=250000,size=100000 b,node0,node2,cgroup=/a
check "a tenant sends shortest first" \
	shares 0 20 a,node0,node1,cgroup=/a b,node0,node2,cgroup=/a,size=100000
check "unless SO_PRIORITY says otherwise" \
	shares 80 100 a,node0,node1,client=/a,priority=4 b,node0,node2,client=/a,size=100000
check "which orders its grants too" \
	shares 70 100 a,node1,node0,server=/a,priority=4 b,node2,node0,server=/a,size=200000
check "but takes nothing from another tenant" \
	shares 35 65 a,node0,node1,cgroup=/a,priority=4,size=100000 b,node0,node2,cgroup=/b

must policy 'outer cgroup=/new rate=4mbit' 'inner cgroup=/new/inner rate=8mbit'
check "policy waits for its cgroup, covers a subtree, and the deepest match wins" \
	gives "$(near a_kbps 4000) && $(near b_kbps 8000)" \
	a,node0,node1,client=/new/x/y b,node0,node2,client=/new/inner/z
must rmdir /sys/fs/cgroup/new{/x/y,/x,/inner/z,/inner,}
check "and covers it again when it is made anew" \
	gives "$(near a_kbps 4000)" a,node0,node1,client=/new
check "a longer name is no match" gives 'a_kbps > 18000' -t 100 a,node0,node1,client=/newer

must policy
check "a new tenant takes hold of a message under way" \
	gives "before_a_kbps > 18000 && $(near a_kbps 4000) && !(a_levels & ~0x30)" \
	-x 'homactl tenant set a --cgroup /a --rate 4mbit --priorities 4-5' a,node0,node1,cgroup=/a
check "so does a change" gives "$(near before_a_kbps 4000) && $(near a_kbps 8000)" \
	-x 'homactl tenant set a --rate 8mbit' a,node0,node1,cgroup=/a
must homactl tenant set a --rate 8kbit
check "and a removal frees one that has all but stopped" \
	gives 'before_a_kbps < 500 && a_kbps > 18000' \
	-t 200 -x 'homactl tenant remove a' a,node0,node1,cgroup=/a

must policy 'client cgroup=/client' 'server cgroup=/server' 'lossy cgroup=/lossy' \
	'slow cgroup=/slow rate=4mbit' 'local cgroup=/local rate=8kbit'
must in_cgroup /server
must echo_server node1
must in_cgroup /
must echo_server node4
check "bytes, RPCs and sockets are counted for each end's tenant" count_echoes
check "resent bytes are counted" count_resends
check "so is waiting, to send and to receive" count_waits
check "loopback is neither capped nor counted" count_loopback

must policy
must htb_classes 1
check "no policy: each job fills its HTB class" gives 'a_kbps > 15000 && b_kbps > 4000' \
	a,node0,node1 b,node0,node2,size=100000
check "also toward one peer" gives 'a_kbps > 15000 && b_kbps > 4000' \
	a,node0,node1 b,node0,node1,size=100000
must htb_classes 0
# The receiver favours the shorter job until it hears that a class holds that one back.
check "also if the slow class has the link first" gives 'a_kbps > 17000 && b_kbps > 4000' \
	-s 600 b,node0,node1,size=100000 a,node0,node1
must slow_band 1
check "no policy: a slow band of prio stalls no other" gives 'a_kbps > 18000 && b_kbps > 300' \
	-s 800 a,node0,node1 b,node0,node2,size=100000
must slow_band 0
check "also if it has the link first" gives 'a_kbps > 18000 && b_kbps > 300' \
	b,node0,node2,size=100000 a,node0,node1
must queueing 'qdisc add dev eth0 root handle 1: tbf rate 25mbit burst 1600 limit 100mb'
must on bridged1 tc qdisc add dev eth0 root tbf rate 1mbit burst 3000 limit 1000000
check "nor does a container's own slow qdisc" gives 'a_kbps > 18000 && b_kbps > 300' \
	b,bridged1,node1,size=30000 a,bridged0,node1
finish

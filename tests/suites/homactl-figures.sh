#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# homactl's figures are right, in every namespace and format, and it still works
# with the last release's module. The script runs itself in a guest, and then
# gives promtool what that has left.
# guest: none
# shellcheck disable=SC2317,SC2016
. tests/rig/echo.sh
. tests/rig/homactl.sh

dir=build/test/homactl-figures
CONTAINER=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
ODD_NAMESPACE='a"b\c,d} e'
ODD_PROCESS=$'x"\\\n\e\xff} 1'

# scrape NAME NODE OPTION...
scrape() { on "$2" homactl prometheus "${@:3}" >"$dir/$1.prom"; }

# has SCRAPE SERIES LEAST [MOST]: one series starts like that, and has such a value.
has() {
	series=$2 awk -v least="$3" -v most="${4:-$3}" '
		index($0, ENVIRON["series"]) == 1 { print; found++; value = $NF + 0 }
		END { exit !(found == 1 && value >= least && value <= most) }' "$dir/$1.prom"
}

# all_of CONDITION...: each is a command, as one word.
all_of() {
	local condition

	for condition; do
		eval "$condition" || { echo "false: $condition"; return 1; }
	done
}

# count_is NUMBER PATTERN COMMAND...
count_is() { "${@:3}" | tee /dev/stderr | grep -cE "$2" | grep -x "$1"; }

traffic() {
	must echoes node0 node1 -q -s 1000 -n 7
	check "a peer's traffic is exact" json node0 peers '
		map([.sent_bytes, .received_bytes, .resent_bytes, .repaired_bytes]) == [[7000, 7000, 0, 0]]'
	check "tables are as released" says \
		$'^Family +Local +Role +RPCs +Pool-Free +Waiting +Send-Q +UID +Process\n' on node1 homactl
	check "-w adds a socket's traffic" says 'homa_test\([0-9]+\) +7000 +0 +7000 +0 +-' \
		on node1 homactl -w
	check "each call has a latency" json node0 'histograms latency' '
		.[0] | .count == 7 and (.buckets | add) == 7 and .sum_ns > 7000'

	kill -STOP "$server"
	spawn node0 homa_test client node1 -q -s 1 -n 1
	must wait_for has_unread node1 1
	must scrape stopped node1
	sleep 2.5
	kill -CONT "$server"
	must wait "$!"
	must scrape resumed node1
	must scrape caller node0
	check "a stopped server shows in the live RPCs" all_of \
		"has stopped 'homa_rpcs{waiting_for=\"read\"}' 1" \
		"has resumed 'homa_rpcs{waiting_for=\"read\"}' 0"
	check "and afterwards in the wait to be read, and no other" all_of \
		"has resumed 'homa_wait_seconds_sum{waiting_for=\"read\"}' 2.5 4.2" \
		"has resumed 'homa_wait_seconds_sum{waiting_for=\"reply\"}' 0 1" \
		"has resumed 'homa_wait_seconds_count{waiting_for=\"read\"}' 8" \
		"has resumed 'homa_wait_seconds_bucket{waiting_for=\"read\",le=\"2.147483648\"}' 7" \
		"has resumed 'homa_wait_seconds_bucket{waiting_for=\"read\",le=\"4.294967296\"}' 8"
	check "its caller waited for the response" all_of \
		"has caller 'homa_wait_seconds_sum{waiting_for=\"response\"}' 2.5 4.2" \
		"has caller homa_rpc_latency_seconds_sum 2.5 4.2" \
		"has caller 'homa_rpc_latency_seconds_bucket{le=\"+Inf\"}' 8"
	check "counters, sockets and peers have their series" all_of \
		"has resumed homa_requests_received_total 8" \
		"has resumed 'homa_packets_rcvd_total{type=\"DATA\"}' 8" \
		"has resumed 'homa_socket_sent_bytes_total{address=\"*\",port=\"4000\"' 7001" \
		"has resumed 'homa_peer_received_bytes_total{peer=\"10.0.0.1\"}' 7001"
	check "people get a summary" says 'read +8 +[2-4]\.[0-9]s +[0-9.]+ms +<[0-9.]+[um]s +<4.3s +<4.3s' \
		on node1 homactl histograms
	check "and the buckets" says 'read +<4.3s +1 +#####$' on node1 homactl histograms read
	check "an interval leaves out the past" json node1 'histograms -c 1 read' '.[0].count == 0'

	must loses node1 100
	must echoes node0 node1 -q -s 1000 -n 50
	must loses node1 0
	check "the sender counts loss" json node0 peers \
		".[0] | .resent_bytes == $(metric node0 resent_bytes) and .resent_bytes >= 4000"
	check "and so does the receiver" json node1 sockets '.[0].repaired_bytes >= 4000'
}

namespaces() {
	local cgroup=/sys/fs/cgroup/docker-$CONTAINER.scope name

	must exhibit node0 4005 idle idle draining
	check "sockets that share a port are all shown" json node0 sockets '
		map([.local_port, .draining]) | sort == [[4005, null], [4005, null], [4005, true]]'

	must mkdir "$cgroup"
	must ready sh -c 'echo $$ >$0/cgroup.procs && exec unshare --net $1 4006 idle' \
		"$cgroup" "$EXHIBIT"
	container=$started
	must ready "$EXHIBIT" 4007 hidden
	hidden=$started
	touch /run/again /run/bound
	must mount --bind /run/netns/node1 /run/again
	must unshare --net=/run/bound true
	for name in "$ODD_NAMESPACE" $'odd\001' $'odd\002' host; do
		must ip netns add "$name"
	done
	ln -s "$PWD/$EXHIBIT" "/tmp/$ODD_PROCESS"
	for name in "$ODD_NAMESPACE" $'odd\001' $'odd\002' host; do
		must ready nsenter --net="/run/netns/$name" "/tmp/$ODD_PROCESS" 4008 idle
	done

	check "each namespace is found once, and has a name of its own" json node0 namespaces '
		map(.netns) | length == 10 and (unique | length) == 10 and .[0] == "node0" and
		(["host", "node1", "/run/bound", "0123456789ab", "odd?"] - . == [])'
	check "a container's can be traced" json node0 namespaces "any(.netns == \"0123456789ab\" and
		.pid == $container and .cgroup == \"${cgroup#/sys/fs/cgroup}\")"
	check "sockets are found in each, a thread's too" json node0 '-A sockets' "
		map([.netns, .local_port, .processes[0].pid]) | length == 10 and
		any(. == [\"node1\", 4000, $server]) and any(. == [\"0123456789ab\", 4006, $container]) and
		any((.[0] | test(\"^net:.[0-9]+.$\")) and .[1:] == [4007, $hidden])"
	check "names stay text in JSON" json node0 '-A sockets' \
		'any(.netns == "a\"b\\c,d} e" and .processes[0].name == "x\"\\???} 1")'
	check "peers have a column for it" says $'^Namespace +Peer.*\nnode1 +10.0.0.1 ' homactl peers -A
	check "counters are each namespace's own" json node0 '-A counters requests_received' '
		map(select(.counters.requests_received > 0)) ==
		[{netns: "node1", counters: {requests_received: 58}}]'
	check "also in the table" says '^node1 +requests_received +58$' homactl -A counters requests_rec
	check "and so are histograms" says 'node0 +latency +58 ' homactl -A histograms

	spawn node1 homa_test client node0:4005 -q -s 1 -n 1
	must wait_for has_unread node0 1
	check "RPCs show at both ends" says $'node0 .* read\nnode1 .* response' homactl -A rpcs
	check "check finds a fault in another namespace" fails_with \
		'node0 +failed +sockets +port 4005 .* unread: 1' homactl -A check
	end "$!"

	must scrape all node1 -A
	check "Prometheus gets them, escaped" all_of \
		"has all 'homa_requests_received_total{netns=\"node1\"}' 58" \
		"has all 'homa_netns_info{netns=\"0123456789ab\"' 1" \
		'has all '\''homa_socket_rpcs{netns="a\"b\\c,d} e",address="*",port="4008",role="server",process="x\"\\???} 1",'\'' 0' \
		"has all homa_netns_denied 0"
	check "but none that never used Homa" without /run/bound cat "$dir/all.prom"
	must scrape few node0 -c 2
	check "series are limited" all_of "has few 'homa_sockets ' 3" "has few homa_sockets_omitted 1" \
		"count_is 2 ^homa_socket_rpcs cat $dir/few.prom"

	cp tools/homactl/homactl /tmp
	check "another user gets its own namespace, and a warning" says \
		$'may not enter[^\n]*\nNamespace[^\n]*\nnode1 [^\n]*:4000[^\n]*$' \
		on node1 "${NOBODY[@]}" sh -c '/tmp/homactl -A 2>&1'
	check "namespaces may come and go" survives_churn
}

survives_churn() {
	local churn status

	while :; do
		unshare --net sleep 0.003
	done &
	churn=$!
	count_is 20 '"netns":"node1"' homactl -jA counters -i 1ms -c 20 rpcs_created 2>/dev/null
	status=$?
	end "$churn"
	return "$status"
}

# as_released NODE WORD...: every member that the released homactl prints is there, with its type.
as_released() {
	local old new

	old=$(on "$1" build/released/stock/tools/homactl/homactl --json "${@:2}") &&
		new=$(on "$1" homactl --json "${@:2}") &&
		jq -en --argjson old "$old" --argjson new "$new" '
			def members: [paths as $at | ($at | map(strings)) + [getpath($at) | type]];
			($old | members) - ($new | members) | debug | . == [] and $old != []'
}

released_json() {
	local words

	check "JSON and flags as released: check" as_released node0 check --timeout 1 --ipv6 node1-6
	spawn node0 homa_test client node0:4005 -q -s 1 -n 1
	must wait_for has_unread node0 1
	for words in sockets rpcs peers 'counters --zeros' \
		'ping --count 2 --interval 1ms --size 100 --ipv4 node1:4000'; do
		# shellcheck disable=SC2086
		check "JSON and flags as released: ${words%% *}" as_released node0 $words
	done
	end "$!"
}

released_module() {
	end "$container" "$hidden"
	fabric_down
	must wait_for rmmod homa 2>/dev/null
	must insmod build/released/stock/homa.ko
	must fabric_pair
	must echo_server node1
	must echoes node0 node1 -q -s 1000 -n 7
	check "released: what it lacks is left out" says 'node1 .*:4000 .*\) +- +- +- +- +-' homactl -Aw
	check "released: histograms are explained" fails_with 'too old' homactl histograms
	must scrape released node1 -A
	check "released: Prometheus gets the rest" \
		has released 'homa_requests_received_total{netns="node1"}' 7
	must on node0 ip link set eth0 mtu 9000
	check "released: an MTU mismatch is a failure" fails_with 'failed +mtu.*loss +not measured' \
		on node0 homactl check node1
	must on node0 ip link set eth0 mtu 1500
	must setting udp_port=4146 node0 node1
	sleep 6		# for Linux to allow more ICMP errors
	check "released: UDP is found to work" says 'ok +reach.*ok +server.*ok +mtu' \
		on node0 homactl check node1:4000
	must loses node1 50
	must on node1 tc qdisc add dev eth0 root netem delay 1ms
	calling node0 node1 -s 1000 -n 1M
	check "released: loss is seen" fails_with 'failed +loss +[3-9]\.[0-9]% of the bytes to its peers' \
		on node0 homactl check -i 0.5
}

promtool_accepts() { tests/rig/promtool check metrics <"$1"; }

# promtool looks for no duplicates.
series_are_distinct() { grep -v '^#' "$1" | sed 's/ [^ ]*$//' | sort | uniq -d | { ! grep .; }; }

if (($#)); then
	must fabric_pair
	must echo_server node1
	traffic
	namespaces
	released_json
	released_module
	exit 0
fi
rm -rf "$dir"
mkdir -p "$dir"
must tests/rig/released stock >/dev/null
must tests/rig/promtool --version >&2
read -ra flags <<<"${GUEST_FLAGS-}"
tests/rig/guest --testing "${flags[@]}" --kernel stock --clock icount -- "$0" guest |
	tee "$dir/guest.tap"
((PIPESTATUS[0] == 0)) || must false the guest
tap_count=$(grep -cE '^(not )?ok' "$dir/guest.tap")
for name in resumed all released; do
	check "promtool accepts the scrape '$name'" promtool_accepts "$dir/$name.prom"
	check "and it has no series twice" series_are_distinct "$dir/$name.prom"
done
finish

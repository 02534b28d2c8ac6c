# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034
# For the suites that run the service: two racks of two hosts, two paths, and tenants a, b and c.
. tests/rig/tenants.sh
. tests/rig/steering.sh

PROGS=tests/progs/steering
POLICY=('a cgroup=/a weight=3' 'b cgroup=/b' 'c cgroup=/c')
PATH0=49152-49183
PATH1=49184-49215

cluster_up() {
	fabric_leaf_spine hosts=4 paths=2 && setting udp_port=4146 node{0..3} &&
		mkdir /sys/fs/cgroup/{a,b,c} && policy "${POLICY[@]}" && steering_up
}

# soon COMMAND...: as wait_for, but with few tries, since each is slow to emulate.
soon() {
	local pause

	for pause in 0.4 0.8 1.2 2 2 2 4 8; do
		"$@" >/dev/null 2>&1 && return
		sleep "$pause"
	done
	"$@"
}

# terms_are 'TENANT WEIGHT PERIOD WINDOWS PATHS'...: in the kernel.
terms_are() {
	local words lines=$'\n' line

	while read -ra words; do
		lines+="${words[*]:0:2} ${words[*]:4:3}"$'\n'
	done < <(homactl tenant)
	echo "$lines"
	for line; do
		[[ $lines == *$'\n'"$line"$'\n'* ]] || return
	done
}

# jobs_are ['TENANT USER RANKS']...: those are all that the planner has, in any order.
jobs_are() {
	local table words line lines=()

	table=$(steering_ctl job) || return
	echo "$table"
	while read -ra words; do
		[[ ${words[0]} == Job ]] || lines+=("${words[*]:1:3}")
	done <<<"$table"
	((${#lines[@]} == $#)) || return
	for line; do
		[[ "|$(IFS='|' && echo "${lines[*]}")|" == *"|$line|"* ]] || return
	done
}

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# For suites that send echoes with homa_test, which checks every byte.
. tests/rig/fabric.sh
. tests/rig/tap.sh

# around NUMBER...: each with its neighbours, as a list for --sizes.
around() {
	local number

	for number; do
		printf '%d,' $((number - 1)) "$number" $((number + 1))
	done
}

# The unscheduled limit toward a new peer; the payload of a packet at MTU 1500,
# over IPv4 and IPv6, natively and in UDP; and a bpage.
ECHO_SIZES=$(around 24000 1424 1404 1416 1396 65536)1,50,1000000

# echo_server NODE: its id is left in $server. NODE "." is this namespace.
echo_server() {
	local log=/tmp/server.$1

	: >"$log"
	if [[ $1 == . ]]; then
		homa_test server >>"$log" 2>&1 &
	else
		spawn "$1" homa_test server >>"$log" 2>&1
	fi
	# shellcheck disable=SC2034
	server=$!
	wait_for test -s "$log" && grep -q ^listening "$log" && return
	cat "$log"
	return 1
}

# echoes NODE HOST [OPTION...]: by default, one echo of each of ECHO_SIZES.
echoes() {
	local run=(on "$1")

	[[ $1 == . ]] && run=()
	"${run[@]}" homa_test client "$2" --count 1 --sizes "$ECHO_SIZES" "${@:3}"
}

# setting NAME=VALUE NODE...: a sysctl of net.homa.
setting() {
	local node

	for node in "${@:2}"; do
		on "$node" sysctl -q "net.homa.$1" || return
	done
}

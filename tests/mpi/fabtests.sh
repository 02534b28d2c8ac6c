#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# usage: tests/mpi/fabtests.sh FOLDER
# libfabric's own tests of a provider, with the server on node0.
. tests/mpi/common.sh

folder=$1
must reach "$folder"
must test -x "$folder/fi_rdm"
export FI_PROVIDER=homa
run=(env PATH="$folder:$PATH" timeout -k 5 300)

# Each side of the longest injected, eager and single Homa messages.
SIZES=l:1,1000,4096,4097,65536,65537,1100000

# A unit test succeeds even if it skips every case.
alone() {
	local output

	output=$(on node0 "${run[@]}" "$@" -p homa 2>&1)
	local status=$?

	echo "$output"
	((status == 0)) && [[ $output != *Running* || $output == *PASS* ]]
}

# ready PID: the server can be called, or never will be.
ready() {
	[[ ! -d /proc/$1 || $(on node0 ss -Hltn) ]] || on node0 homactl sockets | grep -qw 9228
}

homa_bytes() { echo $(($(metric node0 sent_msg_bytes) + $(metric node1 sent_msg_bytes))); }

# meet SERVER_WORDS CLIENT_WORDS COMMAND...
meet() {
	local before server status=0

	before=$(homa_bytes)
	# shellcheck disable=SC2086
	spawn node0 "${run[@]}" "${@:3}" $1
	server=$!
	# shellcheck disable=SC2086
	wait_for ready "$server" && on node1 "${run[@]}" "${@:3}" $2 || status=$?
	((status == 0)) || kill "$server"
	wait "$server" && ((status == 0 && $(homa_bytes) > before))
}

pair() { meet "-s node0" "-s node1 node0" "$@" -p homa; }

ranks() { meet "-s node0" "-s node0" "$@" -n 2 -p homa; }

# The client leaves with operations under way. Its server never ends, and must serve the next.
stress() {
	local script=$top/tests/mpi/$2 server status=0

	spawn node0 "${run[@]}" "$1" -p homa -s node0
	server=$!
	wait_for ready "$server" || status=1
	for _ in 1 2; do
		on node1 "${run[@]}" "$1" -p homa -C 1 -u "$script" node0 || status=1
	done
	kill "$server" || status=1
	wait "$server"
	return "$status"
}

# fi_ubertest's status leaves some failures out.
uber() {
	meet -x "-u $top/tests/mpi/$2 node0" "$1" | tee "$TMPDIR/uber" | tail -n 60
	((PIPESTATUS[0] == 0)) || return
	awk -F ' *: *' '
		/^Success/ { passed = $2 }
		/^(ENODATA|ENOSYS|EIO|ERROR) *:/ { failed += $2 }
		END { print "# " passed " combinations passed"; exit !passed || failed }
	' "$TMPDIR/uber" >&3
}

accounted_for() {
	local program status=0

	for program in "$folder"/fi_*; do
		program=${program##*/}
		grep -qw "$program" tests/mpi/{fabtests,excluded} && continue
		echo "$program is neither run nor excluded"
		status=1
	done
	return "$status"
}

exec 3>&1
must fabric_pair
try "every program is run or excluded" accounted_for
while IFS='|' read -r name reason; do
	! wanted "$name" || skip "$name" "$reason"
done < <(exclusions fabtests)
while read -ru 4 how name; do
	read -ra command <<<"${name/SIZES/$SIZES}"
	try "$name" "$how" "${command[@]}"
done 4< <(grep '^[a-z]' tests/mpi/fabtests)
finish

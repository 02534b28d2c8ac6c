#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Lone packets keep to one of four paths.
# guest: --kernel stock --clock icount
. tests/rig/echo.sh

# steady_paths HOST: the uplinks of leaf0 and leaf1 that short echoes take. The
# pause lets the server finish with them, so that none of its timers is running.
steady_paths() {
	local before

	before=$(fabric_stats)
	echoes node0 "$1" -s 1000 -n 4 --quiet && sleep 1 || return
	paste <(echo "$before") <(fabric_stats) | awk '
		$2 ~ /^up/ && $10 - $3 > most[$1] { most[$1] = $10 - $3; path[$1] = $2 }
		END { print path["leaf0"], path["leaf1"] }'
}

# Each pause draws a NEED_ACK. Moving for that would give about six changes.
keeps_path() {
	for _ in {0..8}; do
		steady_paths "$1"
	done | awk '
		{ print; changes += NR > 1 && $2 != last; last = $2 }
		END { exit NR != 9 || changes > 1 }'
}

must fabric_leaf_spine
must echo_server node1
check "an idle server keeps a path that works" keeps_path node1-6
finish

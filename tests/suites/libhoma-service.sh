#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# What libhoma offers a service: deadlines, signals, draining, activation, and overload.
# shellcheck disable=SC2317
# guest: --kernel stock --clock icount
. tests/rig/echo.sh

CASES=(tests/progs/libhoma/cases --service)

mapfile -t names < <("${CASES[@]}")
must test "${#names[@]}" -gt 0
for name in "${names[@]}"; do
	# shellcheck disable=SC2053
	[[ $name == ${HOMA_CASE:-*} ]] && check "$name" timeout -s KILL 120 "${CASES[@]}" "$name"
done

# overloaded CALLERS CONDITION: on the share of capacity that is in time, and a later call's ms.
overloaded() {
	on node1 bench/overload/overload /run/netns/node0 10.0.0.2 2 fixed 50 "$1" 5 1 |
		awk "{ print; load = \$4 / \$2; share = \$6 / \$2; fresh = \$8 }
		     END { exit !(load > 1.7 && $2) }"
}

must fabric_pair
check "at twice its capacity, a server with deadlines does 80% of that in time" \
	overloaded deadlines 'share >= 0.8 && fresh < 600'
check "without them it does under half, but still has no backlog" \
	overloaded timeouts 'share < 0.5 && fresh < 600'
finish

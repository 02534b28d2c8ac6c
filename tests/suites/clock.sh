#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The instruction clock leaps whenever the guest idles, and then every timeout
# depends on the host's speed. So waiting for the host must not count as idle.
# guest: --kernel stock --clock icount
. tests/rig/tap.sh

# stays_busy COMMAND...
stays_busy() {
	local before after

	read -r _ before </proc/uptime
	"$@" >/dev/null || return
	read -r _ after </proc/uptime
	echo "idle time went from $before to $after s"

	# The figure is truncated, so its last digit can turn over at any moment.
	((10#${after/./} - 10#${before/./} <= 1))
}

name="the guest does not idle while it reads the host's files"
if [[ $HOMA_CLOCK == icount ]]; then
	check "$name" stays_busy cat homa/*/*.[ch]
else
	skip "$name" "only the instruction clock leaps"
fi
finish

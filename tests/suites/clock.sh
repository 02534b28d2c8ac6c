#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The instruction clock leaps whenever the guest idles, and then every timeout
# depends on the host's speed. So waiting for the host must not count as idle.
# guest: --kernel stock --clock icount
. tests/rig/dilate.sh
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

count_to_1000() { for ((i = 0; i < 1000; i++)); do :; done; }

# lasts VARIABLE COMMAND...: in microseconds.
lasts() {
	local start=${EPOCHREALTIME/./}

	"${@:2}" || true
	printf -v "$1" %d $((${EPOCHREALTIME/./} - start))
}

# The clock is restored before any program loads, since that keeps the CPU spinning.
dilates() {
	local before after slept never

	mkfifo /tmp/never && exec {never}<>/tmp/never && dilate 0 || return
	lasts before count_to_1000
	dilate 4
	lasts after count_to_1000
	lasts slept read -rt 0.01 -u "$never"
	dilate 0
	echo "work took $before us and then $after; a 10 ms sleep took $slept"
	((before > 12 * after && before < 20 * after && slept >= 10000 && slept < 11000))
}

name="a dilated clock makes the CPU faster, and timers follow it"
if [[ $HOMA_CLOCK == icount && ${HOMA_RIG_MODULES-} ]]; then
	check "$name" dilates
else
	skip "$name" "that needs the instruction clock and the rig's modules"
fi
finish

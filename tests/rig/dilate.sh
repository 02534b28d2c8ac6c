# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Time dilation, for sourcing in a guest with the instruction clock.

# dilate SHIFT: from now on, a nanosecond lasts 2^SHIFT instructions.
dilate() {
	local timer

	if [[ ! -d /sys/module/dilate ]]; then
		# The watchdog would take its own slowed timer for a stuck CPU.
		[[ ! -e /proc/sys/kernel/watchdog ]] || echo 0 >/proc/sys/kernel/watchdog
		timer=$(grep -m1 ' lapic_events$' /proc/kallsyms) &&
			insmod "$HOMA_RIG_MODULES/dilate/dilate.ko" \
				"timer_address=0x${timer%% *}" || return
	fi
	echo "$1" >/sys/module/dilate/parameters/shift
}

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The other implementation's guest: runs what ours.sh sends it.
set -e
# shellcheck source=tests/interop/join.sh
. tests/interop/join.sh

# Its timers are fixed, and too short for an emulator.
sysctl -qw net.homa.{poll_usecs=0,timeout_ticks=3000,resend_ticks=100}
fabric_wire hosts=2
join_in_place_of port0
on node1 busybox nc -ll -p "$CONTROL_PORT" -e /bin/bash

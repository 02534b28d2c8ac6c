#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# guest: none
# The collectives' arithmetic and schedules, with no network.
. tests/rig/tap.sh

pure=tests/progs/collectives/pure

for name in $("$pure"); do
	check "$name" "$pure" "$name"
done
finish

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# guest: none
# The libfabric provider on a simulated Homa, under ASan and UBSan.
. tests/rig/tap.sh

simulated=tests/progs/provider/simulated

mapfile -t cases < <("$simulated")
for name in "${cases[@]}"; do
	check "$name" "$simulated" "$name"
done
finish

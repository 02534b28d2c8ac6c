#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The guest's half of "make test-collectives": many random calls, and buffers of 64 MB, with loss.
. tests/rig/echo.sh

live=tests/progs/collectives/live
export HOMA_SEED=${HOMA_SEED:-3}

must fabric_wire hosts=4 mtu=9000
for n in 0 1 2 3; do
	must fabric_netem "$n" delay 200us 200us loss 0.5%
done
HOMA_ROUNDS=${HOMA_ROUNDS:-100} HOMA_MOST_BYTES=600000 \
	check "1 to 9 ranks make many random calls" "$live" random_calls_match_the_model
check "an agent changes their plans" "$live" all_ranks_change_plan_together

export HOMA_MOST_BYTES=$((64 << 20))
HOMA_ROUNDS=4 check "random calls of up to 64 MB" "$live" random_calls_match_the_model
for ranks in 1 4 9; do
	HOMA_RANKS=$ranks HOMA_SEED=$((HOMA_SEED + ranks)) \
		check "every collective of 64 MB, on $ranks" "$live" the_longest_calls_match_the_model
done
check "bytes were resent" metric_is node0 resent_bytes -gt 0
finish

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# guest: --kernel stock
# The collectives library on four hosts. "make test-collectives" is the long form.
. tests/rig/echo.sh

live=tests/progs/collectives/live

impair() {
	local n

	for n in 0 1 2 3; do
		fabric_netem "$n" "$@" || return
	done
}

must fabric_wire hosts=4 mtu=9000
for name in $("$live"); do
	check "$name" "$live" "$name"
done

must impair delay 500us 500us loss 2%
HOMA_SEED=2 HOMA_ROUNDS=4 check "with loss and reordering" "$live" random_calls_match_the_model
check "and bytes were resent" metric_is node0 resent_bytes -gt 0
check "a rank may still exit after its last call" "$live" a_rank_may_exit_after_its_last_call

must impair
must setting wmem_max=100000 node{0..3}
check "with little send memory" "$live" the_longest_calls_match_the_model
finish

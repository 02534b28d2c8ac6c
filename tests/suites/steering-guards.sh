#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The service refuses what it should, and the operator's own terms outlast it.
# guest: --kernel stock --clock icount
# shellcheck disable=SC2317,SC2120
. tests/progs/steering/common.sh

export HOMA_AGENT=/run/homa/node1/agent
visitors=()

# visit TENANT USER NODE WORD...: in the background. What it prints goes to /tmp/plans.
visit() {
	(in_cgroup "/$1" && HOMA_AGENT=/run/homa/$3/agent exec setpriv --reuid="$2" \
		"$PROGS/visitor" "${@:4}") >>/tmp/plans &
	visitors+=($!)
}

all_leave() {
	end "${visitors[@]}" 2>/dev/null
	visitors=()
	: >/tmp/plans
}

plans_are() { [[ $(</tmp/plans) == "$1" ]]; }
forge() { on node1 "$PROGS/forger" "$STEERING/key" 10.0.0.1 "$@"; }

# refuses_pin PATTERN WORD...
refuses_pin() { fails_with "$1" steering_ctl job pin "${@:2}"; }

limits_a_user() {
	visit c 5 node1 crowd 600
	soon plans_are 512 && : >/tmp/plans
}

# A lapse would be mended at once, but it would replace the ledger's entry, and so its marker.
outlasts_churn() {
	local ledger=/run/homa-terms/ledger

	flock /run/homa-terms/lock sed -i 's/"own":/"marker": 1, &/' "$ledger"
	visit c 6 node0 churn
	sleep 10
	end "$!" && grep marker "$ledger"
}

hides_the_id() {
	local json

	json=$(steering_ctl -j job) && echo "$json" && [[ $json != *secret* && $json != *736563* &&
		$json == *'"tenant":"a","uid":5,"ranks":2,"reported":2,'*'"order":[1,0],"weight":3'* ]]
}

must cluster_up
mapfile -t names < <(forge)
must test "${#names[@]}" -gt 0
for name in "${names[@]}"; do
	check "$name" forge "$name"
done
must "$HOMAD" key --key /tmp/key
check "another key is refused" fails_with 'keys differ' steering_ctl --key /tmp/key job
check "a user cannot read the key" fails_with 'Permission denied' \
	"${NOBODY[@]}" homactl --key "$STEERING/key" job
check "a second agent leaves the first its socket" fails_with 'another agent' \
	"$HOMAD" agent --key /tmp/key --socket "$HOMA_AGENT"
check "an agent must be on the host" fails_with "host's own network" \
	on node1 "$HOMAD" agent --key /tmp/key --socket /tmp/agent

check "bad hellos are refused" "$PROGS/visitor" bad
check "a socket that lingers does not hold up the agent" \
	env HOMA_AGENT=/run/homa/node3/agent "$PROGS/visitor" linger "${steering_pid[node3]}"
check "silent connections make way for newer ones" "$PROGS/visitor" loiter
check "a user's ranks are limited" limits_a_user

visit a 5 node2 join secret 0 2
visit b 5 node1 join secret 1 2
visit none 5 node1 join secret 1 2
visit a 6 node1 join secret 1 2
check "a job's id admits no other tenant or user" soon jobs_are 'a 5 1/2' 'b 5 1/2' '- 5 1/2' \
	'a 6 1/2' 'c 5 512/4096'
check "and none of them is told anything" plans_are ''
visit a 5 node1 join secret 1 2
check "its own rank completes it, beside its user's crowd in another tenant" soon plans_are $'1,0\n1,0'
check "the operator sees only a hash of the id" hides_the_id

job=$(steering_ctl job | awk '$4 == 2 { print $1 }')
check "a pin needs a real job" refuses_pin 'no job or tenant' 0123abcd --weight 2
check "a known algorithm" refuses_pin 'must be exchange' "$job" --algorithm star
check "an order with each rank once" refuses_pin 'each of the ranks once' "$job" --order 0,2
check "and of the job's size" refuses_pin "all of the job's" "$job" --order 0,2,1
check "a width that divides it" refuses_pin 'must divide' "$job" --width 3
check "and windows with a period" refuses_pin 'go together' a --windows 0-1ms
check "none of those was kept" says '^\[\]$' steering_ctl -j job pins

must homactl tenant set a --period 4ms --windows 0-2ms
OWN='a 3 4ms 0-2ms all'
STEERED="a 5 4ms 1ms-2ms $PATH0"
must steering_ctl job pin a --weight 5 --paths "$PATH0" --period 4ms --windows 1ms-3ms
check "a pin holds only within the operator's windows" soon terms_are "$STEERED"
steering_down node1
check "the terms stay while any agent on the kernel wants them" terms_are "$STEERED"
steering_down node2
check "and are restored when the last one stops" terms_are "$OWN"

all_leave
visit a 5 node0 join again 0 2
visit a 5 node0 join again 1 2
must soon terms_are "$STEERED"
check "another user who comes and goes does not end their lease" outlasts_churn
# This hides the ledger from homactl, which then acts as any other program on netlink would.
must unshare -m sh -c 'mount -t tmpfs none /run/homa-terms &&
	homactl tenant set a --paths 49180-49190'
check "a change behind the agent's back is noticed" soon terms_are 'a 5 4ms 1ms-2ms 49180-49183'
steering_kill node0 node3 planner
check "an agent that is killed leaves its terms" terms_are 'a 5 4ms 1ms-2ms 49180-49183'
steering_start node0
check "its successor restores the operator's" soon terms_are 'a 3 4ms 0-2ms 49180-49190'
check "with no planner, homactl says so" fails_with 'cannot use the planner at 10.0.0.1:146' \
	steering_ctl job
finish

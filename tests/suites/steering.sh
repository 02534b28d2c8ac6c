#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The service steers jobs of the real library, which check every result all the while.
# guest: --kernel stock --clock icount
# shellcheck disable=SC2317
. tests/progs/steering/common.sh

RANDOM=${HOMA_SEED:-1}
ALONE='exchange direct two-level'
CROWDED='exchange two-level two-level'
declare -A trainer

# train TENANT NODE...: the unnamed one is "none".
train() {
	rm -f "/tmp/$1"
	(in_cgroup "/$1" && exec "$PROGS/trainer" "/tmp/$1" "${@:2}") &
	trainer[$1]=$!
}

# ends TENANT: with no call failed or wrong.
ends() { kill "${trainer[$1]}" && wait "${trainer[$1]}"; }

# runs TENANT PLAN: as the job's rank 0 has it.
runs() {
	local round plan

	read -r round plan <"/tmp/$1" && echo "$round $plan" && [[ $plan == "$2" ]]
}

# carries_on TENANT PLAN: for two more rounds.
carries_on() {
	local first round

	read -r first _ <"/tmp/$1"
	for (( ; ; )); do
		runs "$@" && kill -0 "${trainer[$1]}" && read -r round _ <"/tmp/$1" || return
		((round < first + 2)) || return 0
		sleep 0.5
	done
}

# Six ranks go on random hosts, and the order must list them host by host.
random_placement() {
	local nodes=() order=() rank n sorted

	for rank in {0..5}; do
		n=$((RANDOM % 4))
		nodes+=("node$n") order[n * 10 + rank]=$rank
	done
	echo "${nodes[*]}"
	train none "${nodes[@]}"
	soon grep -q " $(IFS=, && echo "${order[*]}") " /tmp/none
	sorted=$?
	ends none && return "$sorted"
}

spine_bytes() { fabric_stats | awk '$1 == "leaf0" && $2 ~ /^up/ { printf "%s ", $3 }'; }

keeps_to_spine_1() {
	local before after

	read -ra before < <(spine_bytes)
	carries_on a "$1" || return
	read -ra after < <(spine_bytes)
	echo "${before[*]} became ${after[*]}"
	((after[1] - before[1] > 100000 && after[0] - before[0] < 10000))
}

# reload LINE...: they end the topology.
reload() {
	{ steering_topology && printf '%s\n' "$@"; } >"$STEERING/topology.conf"
	kill -HUP "${steering_pid[planner]}"
}

restart() {
	local name

	steering_kill "$@"
	for name; do
		steering_start "$name"
	done
}

refuses_a_twin() {
	local twin told

	"$HOMAD" agent --key "$STEERING/key" --planner 10.0.0.1 --name node3 --netns node1 \
		--socket /tmp/twin/agent 2>/tmp/twin.log &
	twin=$!
	soon grep 'name node3 is taken by the agent at 10.0.0.4' /tmp/twin.log
	told=$?
	end "$twin"
	grep 'refused the agent at 10.0.0.2.*name node3 is taken' "$STEERING/planner.log" &&
		return "$told"
}

must cluster_up
must steering_route_paths
for _ in 1 2; do
	check "ranks in random racks are sorted" random_placement
done

train a node2 node0 node3 node1
check "a job on even racks is two-level" soon runs a "1,3,0,2 $ALONE"
check "a tenant alone keeps all paths" terms_are 'a 3 - none all'
train b node3 node0
check "a second job changes the first one's plan" soon runs a "1,3,0,2 $CROWDED"
check "and divides the paths" soon terms_are "a 3 - none $PATH0" "b 1 - none $PATH1"
check "an agent with a name that is taken is refused, and both ends say so" refuses_a_twin
check "the jobs of the first one stay" jobs_are 'a 0 4' 'b 0 2'
train c node1 node2
check "three tenants on two paths take turns" soon terms_are 'a 3 10ms 0-5920us all' \
	'b 1 10ms 5920us-7960us all' 'c 1 10ms 7960us-10ms all'
check "the third job leaves, with every result right" ends c
check "and all get their time back" soon terms_are "a 3 - none $PATH0" 'c 1 - none all'

must policy 'a cgroup=/a weight=2 paths=49170-49199' "${POLICY[@]:1}"
check "a new policy is narrowed at once, and not widened" terms_are 'a 2 - none 49170-49183'
must homactl tenant set b --paths "$PATH1"
must homactl tenant set a --paths 49200-49215
check "reserved paths that collide give turns" soon terms_are \
	'a 2 10ms 0-6633us 49200-49215' "b 1 10ms 6633us-10ms $PATH1"
must policy "${POLICY[@]}"
reload '[core]' 'sharing = turns' 'period = 4ms'
check "the topology can ask for turns" soon terms_are 'a 3 4ms 0-2950us all'
reload '[core]' 'sharing = none' 'speed = 3'
must wait_for grep -q 'keeps the topology' "$STEERING/planner.log"
check "a tenant may be pinned before it has a job" steering_ctl job pin idle --weight 2
check "a bad one changes nothing, even when it next plans" says ' 0-2950us ' steering_ctl job
reload
must soon terms_are "a 3 - none $PATH0" "b 1 - none $PATH1"

job=$(steering_ctl job | awk '$2 == "a" { print $1 }')
PINNED='3,2,1,0 tree tree tree'
must steering_ctl job pin "$job" --order 3,2,1,0 --algorithm tree
must steering_ctl job pin a --algorithm ring --weight 9 --paths "$PATH1"
check "a job's pin goes over its tenant's" soon runs a "$PINNED"
check "others keep off a pinned path" soon terms_are "a 9 - none $PATH1" "b 1 - none $PATH0"

restart planner node0
check "a job carries on as the planner and an agent are killed" carries_on a "$PINNED"
must soon jobs_are 'a 0 4' 'b 0 2'
check "their successors have the same jobs and pins" \
	says "$job +a .* 9 .* $PATH1 +yes +tree +3,2,1,0" steering_ctl job
check "the second job leaves, with every result right" ends b
check "and its tenant's terms are restored" soon terms_are 'b 1 - none all'
check "packets keep to the pinned path" keeps_to_spine_1 "$PINNED"
must steering_ctl job unpin "$job"
check "unpinning a job leaves its tenant's pin" soon runs a '1,3,0,2 ring ring ring'

steering_kill planner
check "terms are restored if the planner stays dead" soon terms_are 'a 3 - none all'
check "and the job keeps its plan" carries_on a '1,3,0,2 ring ring ring'
steering_start planner
must soon terms_are "a 9 - none $PATH1"
must steering_ctl job unpin a
check "with no pin and no rival, the first plan is back" soon runs a "1,3,0,2 $ALONE"
check "and the first terms" soon terms_are 'a 3 - none all'
check "no call of the first job has failed or been wrong" ends a
check "the planner has no job left" soon jobs_are

restart node1
must setting udp_port=0 node{0..3}
train a node0 node2
train b node1 node3
check "tenants on native IPv4 take turns" soon terms_are 'a 3 10ms 0-7450us all' \
	'b 1 10ms 7450us-10ms all'
check "an agent that restarts has its name at once" \
	without 'is taken' cat "$STEERING/node1.log"
must ends a
must ends b
finish

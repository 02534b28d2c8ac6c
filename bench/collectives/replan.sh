#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# usage: bench/collectives/replan.sh FOLDER FABRIC_COMMAND SYSCTLS VISITS
# The guest's half of the collective-replan scenario.
# shellcheck disable=SC2119
set -eu
. bench/collectives/jobs.sh

ranks_fabric "$2" "$3"
net_do_sh leaf0 :
net_do_sh leaf1 :
steering_route_paths
steering_up
mkfifo /run/replan-kill
exec {asked}<>/run/replan-kill

# Each job is a tenant, so that the service divides the paths too.
for job in 0 1; do
	mkdir "/sys/fs/cgroup/job$job"
	homactl tenant set "job$job" --cgroup "/job$job"
	echo $$ >"/sys/fs/cgroup/job$job/cgroup.procs"
	job_start bench/collectives/replan "$job" "${#ranks_hosts[@]}" "$4"
	echo $$ >/sys/fs/cgroup/cgroup.procs
done
read -rt 300 -u "$asked"
steering_kill
jobs_wait
ranks_collect "$1"
cp "$STEERING"/*.log "$1"

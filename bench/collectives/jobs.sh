# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Jobs with a process on each of a fabric's hosts.
. bench/mpi/ranks.sh
. tests/rig/steering.sh

running=()

# job_start [NAME=VALUE...] COMMAND...
job_start() {
	local host

	for host in "${ranks_hosts[@]}"; do
		spawn "$host" env HOMA_AGENT="/run/homa/$host/agent" "$@"
		running+=("$!")
	done
}

# jobs_wait: fails as soon as any process does, since the others would wait for it for ever.
jobs_wait() {
	local i ended

	while ((${#running[@]})); do
		wait -n -p ended "${running[@]}" || return
		for i in "${!running[@]}"; do
			[[ ${running[i]} != "$ended" ]] || unset 'running[i]'
		done
	done
}

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# usage: bench/collectives/row.sh FOLDER FABRIC_COMMAND SHIFT SYSCTLS LIBRARY SETTINGS JOB...
# The guest's half of bench/all_reduce.py. LIBRARY is homa, mpi or gloo. SETTINGS are the
# ranks' NAME=VALUE words. A JOB is the arguments of measure.c, from MOST_BYTES on.
# With STEERED=1 the operator's service runs.
set -eu
. bench/collectives/jobs.sh

folder=$1 fabric=$2 shift=$3 sysctls=$4 library=$5
read -ra settings <<<"$6"
jobs=("${@:7}")

ranks_fabric "$fabric" "$sysctls"
hosts=${#ranks_hosts[@]}
# shellcheck disable=SC2119
[[ ! ${STEERED-} ]] || steering_up
ranks_dilate $((${#jobs[@]} * hosts)) "$shift"
for job in "${!jobs[@]}"; do
	read -ra command <<<"bench/collectives/measure-$library $job $hosts ${jobs[job]}"
	if [[ $library == mpi ]]; then
		mkdir "/run/job$job"
		TMPDIR=/run/job$job mpi "$hosts" env "${settings[@]}" \
			LD_PRELOAD="$PWD/bench/mpi/libranks.so" "${command[@]}" &
		running+=("$!")
	else
		job_start "${settings[@]}" "${command[@]}"
	fi >>"/run/output$job"	# or the jobs' long lines could mix
done
jobs_wait
ranks_collect "$folder"
cat /run/output*

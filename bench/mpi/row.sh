#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# usage: bench/mpi/row.sh FABRIC_OPTIONS SYSCTLS STEPS [MPIRUN_WORD...]
# The guest's half of the MPI scenario. With no words for mpirun, use Homa.
set -eu
. tests/rig/mpi.sh
. tests/rig/tap.sh

read -ra options <<<"$1"
read -ra sysctls <<<"$2"
transport=("${@:4}")
((${#transport[@]})) || transport=("${MPI_HOMA[@]}")

modprobe tcp_dctcp
echo reno cubic dctcp >/proc/sys/net/ipv4/tcp_allowed_congestion_control

# Open MPI's blocking send over libfabric spins without yielding. A rank that
# wakes must not wait out a whole tick for the CPU that they share.
echo NO_RUN_TO_PARITY >/sys/kernel/debug/sched/features
echo HRTICK >/sys/kernel/debug/sched/features
echo 100000 >/sys/kernel/debug/sched/base_slice_ns

fabric_standard "${options[@]}"
for host in node{0..3}; do
	((${#sysctls[@]} == 0)) || on "$host" sysctl -q "${sysctls[@]}"
done
mpi 4 "${transport[@]}" build/mpi/measure "$3"
[[ ! $HOMA_KO ]] || echo "homa_bytes $(metric node3 sent_msg_bytes)"

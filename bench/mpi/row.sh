#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# usage: bench/mpi/row.sh FOLDER FABRIC_COMMAND SHIFT NAP_NS SYSCTLS SCALE [MPIRUN_WORD...]
# The guest's half of the MPI scenario. With no words for mpirun, use Homa.
# Counters go to FOLDER, and with HOMA_TRACE=1 so do Homa's tracepoints.
set -eu
. tests/rig/dilate.sh
dilate 0	# while the kernel's symbols can still be read
. tests/rig/mpi.sh

folder=$1 fabric=$2 shift=$3 nap_ns=$4 scale=$6
read -ra sysctls <<<"$5"
transport=("${@:7}")
((${#transport[@]})) || transport=("${MPI_HOMA[@]}")

export TMPDIR=/run	# /tmp may show the host's files
modprobe tcp_dctcp
echo reno cubic dctcp >/proc/sys/net/ipv4/tcp_allowed_congestion_control
$fabric
for host in node{0..3}; do
	((${#sysctls[@]} == 0)) || on "$host" sysctl -q "${sysctls[@]}"
done
if [[ ${HOMA_TRACE-} ]]; then
	echo 200000 >"$FABRIC_TRACING/buffer_size_kb"
	echo mono >"$FABRIC_TRACING/trace_clock"
	echo 1 >"$FABRIC_TRACING/events/homa/enable"
fi

# Each rank writes a byte when it has loaded, and then waits for one.
mkfifo /run/ranks-{ready,go}
exec {ready}<>/run/ranks-ready {go}<>/run/ranks-go
{
	read -rN4 -u "$ready"
	dilate "$shift"
	printf .... >&"$go"
} &
mpi 4 "${transport[@]}" env LD_PRELOAD="$PWD/bench/mpi/libranks.so" RANKS_NAP_NS="$nap_ns" \
	build/mpi/measure "$scale"
dilate 0

mkdir -p "$folder"
fabric_stats >"$folder/ports"
[[ ! $HOMA_KO ]] || for host in node{0..3}; do
	on "$host" cat /proc/net/homa_metrics >"$folder/$host.metrics"
done
[[ ! ${HOMA_TRACE-} ]] || cat "$FABRIC_TRACING/trace" >"$folder/trace"

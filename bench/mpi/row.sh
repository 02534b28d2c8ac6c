#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# usage: bench/mpi/row.sh FOLDER FABRIC_COMMAND SHIFT NAP_NS SYSCTLS SCALE [MPIRUN_WORD...]
# The guest's half of the MPI scenario. With no words for mpirun, use Homa.
# Counters go to FOLDER, and with HOMA_TRACE=1 so do Homa's tracepoints.
set -eu
. bench/mpi/ranks.sh

folder=$1 fabric=$2 shift=$3 nap_ns=$4 sysctls=$5 scale=$6
transport=("${@:7}")
((${#transport[@]})) || transport=("${MPI_HOMA[@]}")

ranks_fabric "$fabric" "$sysctls"
ranks_dilate 4 "$shift"
mpi 4 "${transport[@]}" env LD_PRELOAD="$PWD/bench/mpi/libranks.so" RANKS_NAP_NS="$nap_ns" \
	build/mpi/measure "$scale"
ranks_collect "$folder"

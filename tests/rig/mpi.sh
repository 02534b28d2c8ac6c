# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Open MPI and libfabric on a fabric's hosts, for sourcing in a guest.
# shellcheck source=tests/rig/fabric.sh
. tests/rig/fabric.sh

export FI_PROVIDER_PATH=$PWD/provider
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

# Looking for accelerators is slow in an emulator. To do so, libfabric reads
# all of the kernel's symbols in every process.
export HWLOC_PLUGINS_PATH=/nonexistent
mount --bind /dev/null /proc/kallsyms

# The flags of Documentation/mpi.md.
# shellcheck disable=SC2034
MPI_HOMA=(--mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include homa
	  --mca btl self --mca osc pt2pt)

# mpi RANKS MPIRUN_WORD...: one rank on each of the first hosts. They share the
# guest's CPUs, so they nap when idle.
mpi() {
	local hosts=node0 n

	for ((n = 1; n < $1; n++)); do
		hosts+=,node$n
	done
	on node0 mpirun.openmpi --host "$hosts" --bind-to none \
		-x LD_PRELOAD="$PWD/build/mpi/nap.so" \
		--mca plm_rsh_agent "$PWD/tests/rig/remote-shell" \
		--mca plm_rsh_no_tree_spawn 1 --mca mpi_yield_when_idle 1 \
		"${@:2}" </dev/null
}

mpi_listening() { [[ $(on "$1" ss -Hltn "sport = $2") ]]; }

# pingpong MODE SIZE BYTES: fi_pingpong checks its data, and Homa carries at
# least that much from node1. Needs tap.sh.
mpi_port=20000
pingpong() {
	local command=(fi_pingpong -p homa -e rdm -c -I 2 -m "$1" -S "$2")
	local port=$((++mpi_port)) before server

	before=$(metric node1 sent_msg_bytes)
	spawn node0 "${command[@]}" -B "$port"
	server=$!
	wait_for mpi_listening node0 "$port" &&
		on node1 "${command[@]}" -P "$port" node0 && wait "$server" &&
		metric_is node1 sent_msg_bytes -ge $((before + $3))
}

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# MPI and libfabric on a fabric's hosts, for sourcing in a guest.
# shellcheck source=tests/rig/fabric.sh
. tests/rig/fabric.sh

export FI_PROVIDER_PATH=$PWD/provider
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

# Looking for accelerators is slow in an emulator. To do so, libfabric reads
# all of the kernel's symbols in every process.
export HWLOC_PLUGINS_PATH=/nonexistent
mount --bind /dev/null /proc/kallsyms

# What Documentation/mpi.md adds to each MPI's launcher. With these words a job
# uses Homa for everything between hosts, or fails.
MPI_HOMA=(-x FI_PROVIDER=homa --mca mtl ofi --mca pml cm --mca btl self --mca osc "pt2pt,sm")
MPI_HOMA_OPENMPI5=(-x FI_PROVIDER=homa --mca pml cm --mca btl ofi --mca osc ^ucx)
MPI_HOMA_MPICH5=(-genv FI_PROVIDER homa -genv MPIR_CVAR_CH4_NETMOD ofi)

# mpi_hosts COUNT [SUFFIX]
mpi_hosts() {
	local hosts=node0${2-} n

	for ((n = 1; n < $1; n++)); do
		hosts+=,node$n${2-}
	done
	echo "$hosts"
}

# mpi RANKS MPIRUN_WORD...: Debian's Open MPI, with one rank on each of the first
# hosts. They share the guest's CPUs, so they nap when idle.
mpi() {
	on node0 mpirun.openmpi --host "$(mpi_hosts "$1")" --bind-to none \
		-x LD_PRELOAD="$PWD/build/mpi/nap.so" \
		--mca plm_rsh_agent "$PWD/tests/rig/remote-shell" \
		--mca plm_rsh_no_tree_spawn 1 --mca mpi_yield_when_idle 1 \
		"${@:2}" </dev/null
}

# mpi_launcher NAME PREFIX RANKS: sets mpi_launch to a command that starts a rank
# on each of the first hosts, and mpi_words to what makes that MPI use Homa.
# shellcheck disable=SC2034
mpi_launcher() {
	local shell=$PWD/tests/rig/remote-shell
	local placing=(--host "$(mpi_hosts "$3" :16)" -n "$3" --map-by node --bind-to none)

	case $1 in
	openmpi4)
		mpi_words=("${MPI_HOMA[@]}")
		mpi_launch=("$2/bin/mpirun.openmpi" "${placing[@]}"
			    --mca plm_rsh_agent "$shell" --mca plm_rsh_no_tree_spawn 1) ;;
	openmpi5)
		mpi_words=("${MPI_HOMA_OPENMPI5[@]}")
		mpi_launch=("$2/bin/mpirun" "${placing[@]}"
			    --prtemca plm_ssh_agent "$shell" --prtemca plm_ssh_no_tree_spawn 1) ;;
	mpich5)
		mpi_words=("${MPI_HOMA_MPICH5[@]}")
		mpi_launch=("$2/bin/mpiexec" -hosts "$(mpi_hosts "$3")" -n "$3"
			    -launcher rsh -launcher-exec "$shell") ;;
	*)	return 2 ;;
	esac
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

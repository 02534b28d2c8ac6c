# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Jobs of one MPI, and what carried their bytes. For parts whose arguments start
# with the MPI's name and its prefix.
. tests/mpi/common.sh

mpi_name=$1 mpi_prefix=$2
must reach "$mpi_prefix"
python=$mpi_prefix/bin/python3

# Open MPI 4.1 has no windows for several threads, which mpi4py asks for by default.
[[ $mpi_name != openmpi4 ]] || export MPI4PY_RC_THREAD_LEVEL=serialized

# Launchers talk TCP: addresses, the hosts' topology and the ranks' output.
LAUNCHER_BYTES=100000
RANKS=/sys/fs/cgroup/ranks

must mkdir "$RANKS"
echo +memory | tee "$RANKS"/{..,.}/cgroup.subtree_control >/dev/null

# prepare HOST: a fresh cgroup for its rank, and counters of the TCP that leaves it.
prepare() {
	[[ ! -d $RANKS/$1 ]] || wait_for rmdir "$RANKS/$1" || return
	mkdir "$RANKS/$1" || return
	[[ $1 != node1 ]] || echo "${node1_memory:-max}" >"$RANKS/$1/memory.max" || return
	on "$1" nft -f - <<-EOF
		flush ruleset
		table inet tcp_bytes {
			counter host {}
			counter rank {}
			chain out {
				type filter hook output priority 0
				meta l4proto != tcp return
				oifname "lo" return
				counter name host
				socket cgroupv2 level 1 "ranks" counter name rank
			}
		}
	EOF
}

# launch RANKS WORD...: the words are the launcher's, and then tests/mpi/rank.
launch() {
	local n status=0

	mpi_launcher "$mpi_name" "$mpi_prefix" "$1" || return
	homa_before=()
	for ((n = 0; n < $1; n++)); do
		prepare "node$n" && homa_before[n]=$(metric "node$n" sent_msg_bytes) || return
	done
	on node0 env -C "$TMPDIR" timeout -k 10 "${job_seconds:-600}" \
		"${mpi_launch[@]}" "${@:2}" </dev/null || status=$?
	echo 1 >"$RANKS/cgroup.kill"
	((status == 0)) || echo "the job ended with status $status"
	return "$status"
}

# job RANKS COMMAND...: as Documentation/mpi.md says to run it.
job() {
	mpi_launcher "$mpi_name" "$mpi_prefix" "$1" &&
		launch "$1" "${mpi_words[@]}" "$top/tests/mpi/rank" "${@:2}"
}

# only_homa BYTES: in the last job Homa carried that much, and some from every
# host. No rank sent another host any TCP, and no host sent more than a launcher.
# $rank_tcp allows for a program that opens a TCP socket itself.
only_homa() {
	local n homa host rank total=0 status=0

	for n in "${!homa_before[@]}"; do
		homa=$(($(metric "node$n" sent_msg_bytes) - homa_before[n]))
		read -r host rank < <(on "node$n" nft list counters |
			awk '$3 == "bytes" { printf "%s ", $4 } END { print "" }')
		echo "node$n sent $homa bytes by Homa and $host by TCP, $rank of those from its rank"
		((homa > 0 && host > 0 && host <= LAUNCHER_BYTES && rank <= ${rank_tcp:-0})) ||
			status=1
		total=$((total + homa))
	done
	((total >= $1)) || { echo "Homa should have carried $1 bytes"; return 1; }
	return "$status"
}

# over_homa BYTES RANKS COMMAND...
over_homa() { job "${@:2}" && only_homa "$1"; }

# script BYTES RANKS FILE ARGUMENT...: one rank's exception ends them all.
script() { over_homa "$1" "$2" "$python" -m mpi4py "$top/tests/mpi/$3" "${@:4}"; }

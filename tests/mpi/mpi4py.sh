#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# usage: tests/mpi/mpi4py.sh MPI PREFIX FOLDER
# mpi4py's own test suite on two ranks, with a result for each of its files.
. tests/mpi/job.sh

job_seconds=7200
shopt -s lastpipe

version=$("$python" -c 'import mpi4py; print(mpi4py.__version__)')
folder=$3/$version
must reach "$3"
must test -e "$folder/test_rma.py"

# In Open MPI 4.1 over libfabric, MPI_Mrecv never completes a synchronous send.
[[ $mpi_name != openmpi4 ]] || export MPI4PY_RC_RECV_MPROBE=0

excluded=()
while IFS='|' read -r pattern reason; do
	excluded+=(-x "$pattern")
	! wanted "${pattern%%.*}" || skip "$pattern" "$reason"
done < <(exclusions "$mpi_name")

# A result for each file that passes, as it does. Counts them in $passed.
report() {
	local line module ran skipped left_out seconds name

	passed=0
	while IFS= read -r line; do
		[[ $line == passed:* ]] || { echo "$line" >&4; continue; }
		read -r _ module ran skipped left_out seconds <<<"$line"
		passed=$((passed + 1))
		name="$module: $ran passed, $skipped skipped, $left_out excluded, $seconds s"
		if ((ran)); then
			echo "ok $((++tap_count)) - $name"
		else
			skip "$name" "none ran"
		fi
	done 4>"$TMPDIR/output"
}

traffic() { cat "$TMPDIR/traffic" && grep -qx good "$TMPDIR/traffic"; }

failure() {
	grep -hvE "\.\.\. (ok|skipped.*)$" "$TMPDIR/$1".?.log
	grep -vE 'unittest/|runpy|mpi4py/(run|__main__)' "$TMPDIR/output" | tail -n 40
	false
}

# suite MODULE...: after a file that fails, a new job takes the rest.
suite() {
	local modules=("$@") status passed

	while ((${#modules[@]})); do
		{
			job 2 "$python" -m mpi4py "$top/tests/mpi/suite.py" \
				"${excluded[@]}" "$folder" "${modules[@]}" 2>&1
			status=$?
			only_homa 1 >"$TMPDIR/traffic" 2>&1 && echo good >>"$TMPDIR/traffic"
			exit "$status"
		} | report
		status=${PIPESTATUS[0]}
		modules=("${modules[@]:passed}")
		((status == 0 && ${#modules[@]} == 0)) ||
			check "${modules[0]:-the job ends}" failure "${modules[0]-}"
		check "only Homa carried those" traffic
		modules=("${modules[@]:1}")
	done
}

chosen=()
for file in "$folder"/test_*.py; do
	file=${file##*/} file=${file%.py}
	[[ $file == test_dynproc || $file == test_spawn ]] || ! wanted "$file" || chosen+=("$file")
done

must fabric_pair
suite "${chosen[@]}"

# The first gives MPI_Comm_join a TCP socket. The second has the launcher start many jobs.
! wanted test_dynproc || rank_tcp=2000 suite test_dynproc
! wanted test_spawn || LAUNCHER_BYTES=400000 suite test_spawn
finish

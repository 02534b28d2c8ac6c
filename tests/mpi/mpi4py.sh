#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# usage: tests/mpi/mpi4py.sh MPI PREFIX FOLDER
# mpi4py's own test suite on two ranks, with a result for each of its files.
. tests/mpi/job.sh

job_seconds=3600
results=$TMPDIR/results

version=$("$python" -c 'import mpi4py; print(mpi4py.__version__)')
folder=$3/$version
must reach "$3"
must test -e "$folder/test_rma.py"

excluded=()
while IFS='|' read -r pattern reason; do
	excluded+=(-x "$pattern")
	! wanted "${pattern%%.*}" || skip "$pattern" "$reason"
done < <(exclusions "$mpi_name")

# report LABEL: a line for each file that passed.
report() {
	local module ran skipped left_out seconds name

	while read -r module ran skipped left_out seconds; do
		name="$module$1: $ran passed, $skipped skipped by mpi4py, $left_out excluded, $seconds s"
		if ((ran)); then
			echo "ok $((++tap_count)) - $name"
		else
			skip "$name" "none ran"
		fi
	done
}

failure() {
	grep -hvE "\.\.\. (ok|skipped.*)$" "$TMPDIR/$1".?.log
	tail -n 40 "$TMPDIR/output"
	false
}

# suite LABEL OPTION MODULE...: after a file that fails, a new job takes the rest.
suite() {
	local modules=("${@:3}") status passed

	while ((${#modules[@]})); do
		: >"$results"
		job 2 "$python" -m mpi4py "$top/tests/mpi/suite.py" ${2:+"$2"} "${excluded[@]}" \
			"$folder" "$results" "${modules[@]}" >"$TMPDIR/output" 2>&1
		status=$?
		report "$1" <"$results"
		passed=$(wc -l <"$results")
		modules=("${modules[@]:passed}")
		((status == 0)) || check "${modules[0]:-the job ends}$1" failure "${modules[0]-}"
		check "only Homa carried those" only_homa 1
		modules=("${modules[@]:1}")
	done
}

# NumPy makes the suite three times as long. It adds datatypes, which the
# provider sees only in one-sided calls.
plain=() typed=()
for file in "$folder"/test_*.py; do
	module=${file##*/} module=${module%.py}
	wanted "$module" || continue
	if [[ $module == test_rma* ]]; then
		typed+=("$module")
	else
		plain+=("$module")
	fi
done

must fabric_pair
suite "" --no-numpy "${plain[@]}"
suite ", with NumPy" "" "${typed[@]}"
finish

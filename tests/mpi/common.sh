# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# What the parts of "make test-mpi" share, in their guests.
. tests/rig/mpi.sh
. tests/rig/tap.sh

top=$PWD
shopt -s extglob
export LD_PRELOAD=$top/build/mpi/idle.so

# The guest's /tmp has links to the host's files, whose names could be in the way.
export TMPDIR=/run/mpi
mkdir "$TMPDIR"

# reach PATH: make a folder of the host's appear at the same place here.
reach() { [[ -e $1 ]] || { mkdir -p "${1%/*}" && ln -s "/host$1" "$1"; }; }

# shellcheck disable=SC2053
wanted() { [[ $1 == ${HOMA_CASE:-*} ]]; }

# try NAME COMMAND...: a check, unless HOMA_CASE leaves it out.
try() {
	local start=$SECONDS

	wanted "$1" || return 0
	check "$@"
	((SECONDS - start < 20)) || echo "# $((SECONDS - start)) s"
}

# exclusions SUITE: its lines of tests/mpi/excluded, as PATTERN|REASON.
exclusions() {
	awk -F ' *\\| *' -v suite="$1" \
		'!/^#/ && index(" " $1 " ", " " suite " ") { print $2 "|" $3 }' \
		"$top/tests/mpi/excluded"
}

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034
# Sourced by the rig's scripts that run on the host.

rig=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd -P)
top=${rig%/tests/rig}
cache=$(realpath -m "${HOMA_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/homa}")
PATH=$PATH:/usr/sbin:/sbin

# The rig's builds are its own, whatever flags a calling make was given.
unset MAKEFLAGS MFLAGS MAKELEVEL

say() { echo "${0##*/}: $*" >&2; }
die() { say "$@"; exit 2; }

# usage: print the comment that opens the running script.
usage() { sed -n '3,/^[^#]/s/^# \?//p' "$0"; }

# has_rig_modules KERNEL: the modules of tests/rig/Kbuild are written for 6.12.
has_rig_modules() { [[ $1 == stock || $1 == debug ]]; }

# lock FILE: hold FILE until this shell exits.
lock() {
	local fd

	mkdir -p "${1%/*}"
	exec {fd}>>"$1"
	flock -w 5 "$fd" && return
	say "waiting for another run to release $1"
	flock "$fd"
}

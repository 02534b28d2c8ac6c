#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The planner's choices, and the files that homad reads, with no network.
# guest: none
# shellcheck disable=SC2317,SC2016
. tests/rig/tap.sh
. tests/rig/homactl.sh

homad=collectives/service/homad
properties=tests/progs/steering/properties
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT

RACK='[racks]\na = h1\n'

# topology TEXT, which may have printf's escapes
topology() { printf %b "$1" >"$dir/t" && "$homad" check --topology "$dir/t"; }

# refuses LINE PATTERN TEXT
refuses() { fails_with "^homad: $dir/t:$1: .*$2" topology "$3"; }

# The planner stops at its missing topology, if it gets that far.
planner() { "$homad" planner --key "$dir/key" --pins "$dir/pins" --topology "$dir/none"; }

# with_file NAME TEXT PATTERN
with_file() { printf %b "$2" >"$dir/$1" && fails_with "$3" planner; }

makes_a_key() {
	"$homad" key --key "$dir/key" && "$homad" key --key "$dir/other" &&
		[[ $(stat -c %a "$dir/key") == 600 ]] && ! cmp "$dir/key" "$dir/other" &&
		fails_with "cannot read $dir/none" planner
}

# is_sound UNIT: systemd finds nothing wrong with it.
is_sound() {
	sed "s|@BINDIR@|$PWD/collectives/service|" "collectives/service/$1.in" >"$dir/$1" &&
		without "$1" with_errors systemd-analyze verify --man=no "$dir/$1"
}

with_errors() { "$@" 2>&1; }

mapfile -t names < <("$properties")
must test "${#names[@]}" -gt 0
for name in "${names[@]}"; do
	check "$name" "$properties" "$name"
done

check "the manual's topology is read" says '^8 hosts, 2 racks, 4 paths$' topology \
	"$(sed -n '/^\[racks\]/,/^```/{/^```/q; p}' Documentation/steering.md)"
check "so is an untidy one" says '^4 hosts, 2 racks, 1 paths$' topology \
	'\xef\xbb\xbf[ Racks ] # x\r\n  A = H1,h2  h3 ; y\r\nb=h4\r\n[CORE]\nSharing = Turns\n[paths]\np = 49152'
check "a rack may take several lines" says '^2 hosts, 1 racks' topology "${RACK}A = h2"
check "two domains may have the same name" says '^3 hosts' topology "${RACK}b = h2.dc1 h2.dc2"
check "an empty file is refused" refuses 1 'no hosts' ''
check "so is a key with no section" refuses 1 'comes before' 'a = h1'
check "an unknown section" refuses 3 'unknown section' "${RACK}[rack]"
check "a line with no value" refuses 3 'KEY = VALUE' "${RACK}h2"
check "an empty rack" refuses 3 'no hosts' "${RACK}b ="
check "a host in two places" refuses 3 'h1 is listed twice' "${RACK}b = H1"
check "even if only once with its domain" refuses 3 'h1 and h1.dc1' "${RACK}b = h1.dc1"
check "and in either order" refuses 3 'h2.dc1 and h2' '[racks]\na = h2.dc1\nb = h2'
for address in 10.0.0.3 fd00::3; do
	check "$address for a host" refuses 3 "give the host's name" "${RACK}b = $address"
done
check "a bad name" refuses 3 "not 'h\[2-3\]'" "${RACK}b = h[2-3]"
check "a port that is no path" refuses 4 49152-49215 "${RACK}[paths]\np = 80"
check "paths that overlap" refuses 5 'earlier path' "${RACK}[paths]\np = 49152-49160\nq = 49160"
check "an unknown key" refuses 4 "unknown key 'speed'" "${RACK}[core]\nspeed = 1"
check "a repeated key" refuses 5 'on line 4' "${RACK}[core]\nperiod = 1ms\nperiod = 2ms"
for setting in 'capacity = 0' 'sharing = all' 'period = 5'; do
	check "$setting" refuses 4 "${setting%% *} must be" "${RACK}[core]\n$setting"
done

check "each key is new, and private" makes_a_key
check "a key is never overwritten" fails_with 'File exists' "$homad" key --key "$dir/key"
check "damaged pins stop the planner" with_file pins '{ "version": 1, "ro' damaged
check "as do a newer release's" with_file pins '{ "version": 2, "rows": [] }' 'newer release'
rm "$dir/pins"
check "a key may have lost its newline, or have a CR" with_file key "$(<"$dir/key")\r" "$dir/none"
check "a short key is refused" with_file key '0123\n' 'not a key'
check "and a long one" with_file key "$(<"$dir/other")00" 'not a key'
cp "$dir/other" "$dir/key" && chmod g+r "$dir/key"
check "and one that others can read" fails_with 'others have access' planner
check "an option of another command is refused" fails_with "not for 'homad agent'" \
	"$homad" agent --port 5
for unit in homa-planner.service homa-agent.service; do
	check "$unit is sound" is_sound "$unit"
done
finish

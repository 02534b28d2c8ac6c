# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Each guest builds the wire path, then trades one of its two hosts for the NIC
# that leads to the other guest: node0 is ours, and node1 is theirs.

# shellcheck source=tests/rig/fabric.sh
. tests/rig/fabric.sh

# shellcheck disable=SC2034
CONTROL_PORT=7000

# join_in_place_of PORT
join_in_place_of() {
	ethtool -K eth0 gro off &&
		ip link set eth0 netns switch &&
		ip -n switch link delete "$1" &&
		ip -n switch link set eth0 master bridge up
}

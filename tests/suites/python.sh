#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The Python package, over loopback. Its threads race, so the clock is real.
# guest: --kernel stock
. tests/rig/tap.sh

# A host that never answers, at the end of a veth.
must ip link add silent type veth
must ip link set veth0 up
must ip link set silent up
must ip addr add 10.9.9.1/24 dev silent
must ip neigh add 10.9.9.9 lladdr 02:00:00:00:00:09 dev silent

PYTHONPATH=build/python exec tests/python/tap.py

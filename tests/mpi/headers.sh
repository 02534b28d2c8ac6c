#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# usage: tests/mpi/headers.sh PREFIX
# tests/mpi/run has built the provider against each release's headers. Each build
# must work in Debian's libfabric, and in the newer one under PREFIX.
. tests/mpi/common.sh

must reach "$1"
export FI_PROVIDER=homa
newer=$1/lib/libfabric.so.1

built() {
	cat "$1/log" && test -e "$1/provider/libhoma-fi.so" &&
		grep -q "/${1##*/}/rdma/fabric.h" "$1/provider/provider.d"
}

# MPICH asks for the library's own version of the interface, as this does.
offered() {
	on node0 /usr/bin/python3 - <<-EOF
		import ctypes, sys
		fabric, info = ctypes.CDLL("libfabric.so.1"), ctypes.c_void_p()
		version = fabric.fi_version()
		print(f"libfabric {version >> 16}.{version & 0xffff}")
		error = fabric.fi_getinfo(version, None, None, ctypes.c_uint64(0), None, ctypes.byref(info))
		sys.exit(error != 0 or version >> 16 != $1)
	EOF
}

# works MAJOR_VERSION
works() { offered "$1" && pingpong tagged 100000 200000; }

must fabric_pair
for build in "$top"/build/mpi/headers/*; do
	export FI_PROVIDER_PATH=$build/provider
	try "${build##*/}: builds with no warning" built "$build"
	try "${build##*/}: works in libfabric 1" works 1
	LD_PRELOAD+=" $newer" try "${build##*/}: works in libfabric 2" works 2
done
finish

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# usage: tests/mpi/programs.sh openmpi4 /usr
# Debian's MPI programs, unchanged, with a rank on each host.
. tests/mpi/job.sh

job_seconds=1800

# NetPIPE's status says nothing, so count the sizes that passed.
netpipe() {
	over_homa 10000000 2 NPopenmpi -i -n 3 -u 2000000 "$@" >"$TMPDIR/netpipe" 2>&1
	local status=$?

	cat "$TMPDIR/netpipe"
	((status == 0)) && ! grep -qi fail "$TMPDIR/netpipe" &&
		grep -q '1572865 bytes.*Integrity check passed' "$TMPDIR/netpipe"
}

netpipe_with_loss() {
	fabric_netem 0 loss 1% && fabric_netem 1 loss 1% && netpipe -a &&
		metric_is node0 resent_packets -gt 0 &&
		metric_is node1 resent_packets -gt 0
}

# The packaged input, with a smaller matrix for an emulated CPU.
hpcc_passes() {
	local results=$TMPDIR/hpccoutf.txt

	sed 's/^1000 *Ns/300 Ns/' /usr/share/doc/hpcc/examples/_hpccinf.txt \
		>"$TMPDIR/hpccinf.txt"
	over_homa 10000000 4 hpcc || return
	grep -E '^Success|FAILED|failed|Errors=' "$results"
	grep -qx Success=1 "$results" && ! grep -q FAILED "$results" &&
		grep -qx MPIRandomAccess_Errors=0 "$results"
}

must fabric_wire hosts=4
try "fi_pingpong, untagged, every size" pingpong msg all 10000000
try "fi_pingpong, tagged, every size" pingpong tagged all 10000000
try "NetPIPE, integrity mode" netpipe
try "NetPIPE, with synchronous sends and any source" netpipe -S -z
must fabric_standard hosts=2 mbps=0 rtt_us=2000
try "NetPIPE at 1% loss each way" netpipe_with_loss

# Its bandwidth tests move gigabytes, which cost less in large frames.
must fabric_wire hosts=4 mtu=9000
try "hpcc on four ranks" hpcc_passes
finish

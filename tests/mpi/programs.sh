#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Debian's MPI programs, unchanged, with a rank on each host.
. tests/rig/mpi.sh
. tests/rig/tap.sh

# over_homa BYTES RANKS COMMAND...: Homa carries that much from the last rank.
over_homa() {
	local node=node$(($2 - 1)) before

	before=$(metric "$node" sent_msg_bytes)
	mpi "$2" "${MPI_HOMA[@]}" --wdir /tmp "${@:3}" &&
		metric_is "$node" sent_msg_bytes -ge $((before + $1))
}

# NetPIPE's status says nothing, so count the sizes that passed.
netpipe() {
	over_homa 10000000 2 NPopenmpi -i -n 3 -u 2000000 "$@" >/tmp/netpipe 2>&1
	local status=$?

	cat /tmp/netpipe
	((status == 0)) && ! grep -qi fail /tmp/netpipe &&
		grep -q '1572865 bytes.*Integrity check passed' /tmp/netpipe
}

netpipe_with_loss() {
	fabric_netem 0 loss 1% && fabric_netem 1 loss 1% && netpipe -a &&
		metric_is node0 resent_packets -gt 0 &&
		metric_is node1 resent_packets -gt 0
}

# The packaged input, with a smaller matrix for an emulated CPU.
hpcc_passes() {
	sed 's/^1000 *Ns/300 Ns/' /usr/share/doc/hpcc/examples/_hpccinf.txt \
		>/tmp/hpccinf.txt
	over_homa 10000000 4 hpcc || return
	grep -E '^Success|FAILED|failed|Errors=' /tmp/hpccoutf.txt
	grep -qx Success=1 /tmp/hpccoutf.txt && ! grep -q FAILED /tmp/hpccoutf.txt &&
		grep -qx MPIRandomAccess_Errors=0 /tmp/hpccoutf.txt
}

must fabric_wire hosts=4
check "fi_pingpong, untagged, every size" pingpong msg all 10000000
check "fi_pingpong, tagged, every size" pingpong tagged all 10000000
check "mpi4py: all-reduce, probes, cancel and one-sided calls" \
	over_homa 1000000 4 -x MPI4PY_RC_THREAD_LEVEL=serialized \
	/usr/bin/python3 -m mpi4py "$PWD/tests/mpi/calls.py"
check "NetPIPE, integrity mode" netpipe
check "NetPIPE, with synchronous sends and any source" netpipe -S -z
must fabric_standard hosts=2 mbps=0 rtt_us=2000
check "NetPIPE at 1% loss each way" netpipe_with_loss

# Its bandwidth tests move gigabytes, which cost less in large frames.
must fabric_wire hosts=4 mtu=9000
check "hpcc on four ranks" hpcc_passes
finish

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# guest: --kernel stock --cpus 1
# The libfabric provider between two hosts. "make test-mpi" adds MPI programs.
. tests/rig/mpi.sh
. tests/rig/tap.sh

# Loading the others takes time.
export FI_PROVIDER=homa

live=tests/progs/provider/live

lists() {
	on node0 fi_info -p homa -t FI_EP_RDM -c FI_TAGGED | grep "domain: $1"
}

must fabric_wire
must on node1 ip address add 10.0.0.102/24 dev eth0

check "fi_info lists the provider" lists eth0
FI_HOMA_IFACE=lo check "FI_HOMA_IFACE chooses the interface" lists lo
check "fi_pingpong, untagged" pingpong msg 1000 2000
check "fi_pingpong, tagged" pingpong tagged 100000 200000
check "messages match in the order sent" "$live" order
check "and over IPv6" "$live" ipv6
check "and from a host's second address" "$live" second-address
check "unexpected messages outgrow the pool" "$live" flood
check "threads share an endpoint" "$live" threads
check "a bad buffer fails only its own send" "$live" bad-buffer
check "a long message is not copied through the pool" "$live" copied-once
check "descriptors wake an event loop" "$live" wait-fd
check "reads and writes, short, long and denied" "$live" rma
check "atomic operations keep their order" "$live" atomics
check "nothing touches a region once it is closed" "$live" region-closed
check "closing waits for a receiver that reads late" "$live" closes-early
check "and so does exit()" "$live" exits-early
check "unless the process has failed" "$live" exits-in-failure
check "a killed peer gives error completions" "$live" killed
check "even if its forked child lives on" "$live" killed-with-heir
check "a forked child disturbs no transfer" "$live" forked
check "nor waits for a lock of its parent's other thread" "$live" forked-beside-thread

for node in node0 node1; do
	must on "$node" sysctl -q net.homa.wmem_max=2000000
done
check "long writes that cross leave room for their answers" "$live" writes-cross

must on node1 sysctl -q net.homa.timeout_ticks=3000
check "a rank may compute for longer than the timeout" "$live" computing

fabric_down
must rmmod homa
FI_LOG_LEVEL=warn check "without the module, the log says why" \
	fails_with "homa kernel module is not loaded" fi_info -p homa
finish

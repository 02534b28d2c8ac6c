# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# What a guest does around ranks that run on a slowed clock.
. tests/rig/dilate.sh
dilate 0	# while the kernel's symbols can still be read
. tests/rig/mpi.sh

export TMPDIR=/run	# /tmp may show the host's files

# ranks_fabric COMMAND SYSCTLS: with HOMA_TRACE=1, also starts Homa's tracepoints.
ranks_fabric() {
	local host words

	read -ra words <<<"$2"
	modprobe tcp_dctcp
	echo reno cubic dctcp >/proc/sys/net/ipv4/tcp_allowed_congestion_control
	$1
	ranks_hosts=(/run/netns/node*)
	ranks_hosts=("${ranks_hosts[@]##*/}")
	for host in "${ranks_hosts[@]}"; do
		((${#words[@]} == 0)) || on "$host" sysctl -q "${words[@]}"
	done
	if [[ ${HOMA_TRACE-} ]]; then
		echo 200000 >"$FABRIC_TRACING/buffer_size_kb"
		echo mono >"$FABRIC_TRACING/trace_clock"
		echo 1 >"$FABRIC_TRACING/events/homa/enable"
	fi
}

# ranks_dilate RANKS SHIFT: each rank writes a byte when it has loaded, and then waits for one.
ranks_dilate() {
	local ready go

	mkfifo /run/ranks-{ready,go}
	exec {ready}<>/run/ranks-ready {go}<>/run/ranks-go
	{
		read -rN "$1" -u "$ready"
		dilate "$2"
		printf "%$1s" '' >&"$go"
	} &
}

# ranks_collect FOLDER: gets the counters, and any trace.
ranks_collect() {
	local host

	dilate 0
	mkdir -p "$1"
	fabric_stats >"$1/ports"
	[[ ! $HOMA_KO ]] || for host in "${ranks_hosts[@]}"; do
		on "$host" cat /proc/net/homa_metrics >"$1/$host.metrics"
	done
	[[ ! ${HOMA_TRACE-} ]] || cat "$FABRIC_TRACING/trace" >"$1/trace"
}

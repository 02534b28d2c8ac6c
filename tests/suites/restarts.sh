#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Rolling restarts of a server whose two processes share a port, under load.
# shellcheck disable=SC2317
# guest: --kernel stock --clock icount
. tests/rig/echo.sh

# restart drain|kill ROUNDS: its summary also goes to the suite's log.
restart() {
	on node1 timeout 600 tests/progs/restarts/restarts "$@" /run/netns/node0 10.0.0.2 >/tmp/out
	local status=$?

	cat /tmp/out
	tail -n 1 /tmp/out >&3
	return "$status"
}

lose() { fabric_netem 0 loss "$1" && fabric_netem 1 loss "$1"; }

exec 3>&2
for port in 0 4146; do
	way=natively
	((port)) && way="in UDP"
	must fabric_wire
	must setting "udp_port=$port" node0 node1
	check "ten restarts $way fail no call, and run none twice" restart drain "${HOMA_ROUNDS:-10}"
	must lose 2%
	resent=$(metric node0 resent_packets)
	check "nor with 2% loss each way" restart drain "${HOMA_ROUNDS:-10}"
	check "which was repaired" metric_is node0 resent_packets -gt "$resent"
done
must lose 0%
check "without draining calls fail, but still none runs twice" \
	fails_with ' [1-9][0-9]* failed, 0 ran twice' restart kill 3
finish

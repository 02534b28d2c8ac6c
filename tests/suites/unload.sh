#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The module stays while GRO holds a batch, or the kernel would warn.
# shellcheck disable=SC2119
# guest: --kernel stock --clock icount
. tests/rig/echo.sh

# The first packets of a long message, which needs no socket at either end.
send_beginning() {
	on node0 /usr/bin/python3 -IS - <<-'END'
	import socket, struct
	hosts = socket.inet_aton("10.0.0.1") + socket.inet_aton("10.0.0.2")
	packets = []
	for offset in range(0, 8000, 1000):
	    p = struct.pack("!HHIHBBBBHHHQII16xI1000x", 1, 2, offset, 0, 1, 0x10,
	                    0xe2, 6, 0, 0, 0, 2, 99999, 99999, offset)
	    total = int.from_bytes(hosts + p, "big") + 146 + len(p)
	    packets.append(p[:14] + struct.pack("!H", -total % 0xffff) + p[16:])
	raw = socket.socket(socket.AF_INET, socket.SOCK_RAW, 146)
	for p in packets:
	    raw.sendto(p, ("10.0.0.2", 0))
	END
}

# A clock tick between the last two packets would leave a lone one, so try again.
hold_a_batch() {
	local before

	before=$(metric node1 packets_rcvd_DATA)
	send_beginning && metric_is node1 packets_rcvd_DATA -lt $((before + 7))
}

unloads_after_the_batch() {
	wait_for hold_a_batch && fails_with 'in use' rmmod homa && wait_for rmmod homa
}

must fabric_wire
must on node1 unshare -m sh -c 'mount -t sysfs none /sys &&
	echo 3000000000 >/sys/class/net/eth0/gro_flush_timeout'
check "rmmod succeeds only once GRO has no batch" unloads_after_the_batch
finish

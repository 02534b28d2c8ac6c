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

# Any other packet, such as a neighbour probe, flushes the batch. So try again then.
batch_holds_module() {
	send_beginning && fails_with 'in use' rmmod homa && return
	insmod "$HOMA_KO"
	return 1
}

must fabric_wire
must on node1 unshare -m sh -c 'mount -t sysfs none /sys &&
	echo 3000000000 >/sys/class/net/eth0/gro_flush_timeout'
check "rmmod fails while GRO holds a batch" wait_for batch_holds_module
check "and succeeds once that is flushed" wait_for rmmod homa
finish

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# A sample of the fault matrix on the model NIC, and on a bond over it.
# HOMA_CASE='*' runs it whole, as "make soak" does.
# guest: --kernel stock --clock icount
cells=('*_all_at_once_*' nic_server_reboot_ipv6 bond_outage_to_server_udp_ipv4)
[[ -z ${HOMA_CASE-} ]] || cells=("$HOMA_CASE")
HOMA_JOBS=1 exec tests/progs/check/check "${cells[@]/#/modelnic-fault/}"

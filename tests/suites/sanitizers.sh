#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# A sample of the fault matrix, which is too long for the debug kernel.
# "make soak" runs it there whole.
# guest: --clock icount --timeout 900
HOMA_JOBS=1 exec tests/progs/check/check 'fault/all_at_once*' 'fault/server_re*_ipv6' \
	modelnic/ends_cleanly_while_busy

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The rig's model NIC has the properties that it claims.
# guest: --kernel stock --clock icount
HOMA_JOBS=1 exec tests/progs/check/check "modelnic/${HOMA_CASE:-*}"

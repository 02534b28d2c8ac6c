#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Loss, duplication, reordering, corruption, outages and restarts.
# guest: --kernel stock --clock icount
HOMA_JOBS=1 exec tests/progs/check/check "fault/${HOMA_CASE:-*}"

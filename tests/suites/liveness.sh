#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Timeouts, path MTU changes, and isolation from bad peers.
# guest: --kernel stock --clock icount
HOMA_JOBS=1 exec tests/progs/check/check "liveness/${HOMA_CASE:-*}"

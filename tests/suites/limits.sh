#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The limits on RPCs, gaps and packet memory.
# guest: --kernel stock --clock icount
HOMA_JOBS=1 exec tests/progs/check/check "limits/${HOMA_CASE:-*}"

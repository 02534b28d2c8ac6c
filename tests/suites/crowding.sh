#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# One user or sender cannot take the memory or the peer table from the others.
# guest: --kernel stock --clock icount --mem 1024
HOMA_JOBS=1 exec tests/progs/check/check "crowding/${HOMA_CASE:-*}"

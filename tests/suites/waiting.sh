#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# No message starves, and RPCs that wait cost next to nothing.
# guest: --kernel stock --clock icount
HOMA_JOBS=1 exec tests/progs/check/check "waiting/${HOMA_CASE:-*}"

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Flat memory and CPU, and nothing running when idle.
# guest: --kernel stock --clock icount
HOMA_JOBS=1 exec tests/progs/check/check "steady/${HOMA_CASE:-*}"

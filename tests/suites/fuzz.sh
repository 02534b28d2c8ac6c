#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Seeded bad packets and bad system calls.
# guest: --clock icount --timeout 900
HOMA_JOBS=1 exec tests/progs/check/check "fuzz/${HOMA_CASE:-*}"

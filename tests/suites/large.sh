#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Messages of over a megabyte, and lent buffers. "make test-large" sets HOMA_PARTS,
# to run the cases that take too long for every time.
# guest: --clock icount --timeout 900
HOMA_JOBS=1 exec tests/progs/check/check "${HOMA_PARTS:-large}/${HOMA_CASE:-*}"

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Responses after shutdown, close, exit and SIGKILL; SO_LINGER.
# guest: --kernel stock --clock icount --mem 1024
HOMA_JOBS=1 exec tests/progs/check/check "closing/${HOMA_CASE:-*}"

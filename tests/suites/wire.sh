#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Scheduling and the protocol, against a scripted peer. On the instruction
# clock, a busy machine does not look like a silent sender.
# guest: --clock icount --timeout 900
HOMA_JOBS=1 exec tests/progs/check/check "wire/${HOMA_CASE:-*}"

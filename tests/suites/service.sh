#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Shared ports, draining, deadlines and cancellation.
# guest: --kernel stock --clock icount
exec tests/progs/check/check {sharing,deadlines}"/${HOMA_CASE:-*}"

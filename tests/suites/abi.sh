#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The socket interface, sysctls and counters.
# guest: --cpus 1
exec tests/progs/check/check "abi/${HOMA_CASE:-*}"

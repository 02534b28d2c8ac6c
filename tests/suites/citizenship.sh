#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Privileged ports, cgroups, netfilter, IPsec and forged replies.
# guest: --cpus 1
exec tests/progs/check/check "citizenship/${HOMA_CASE:-*}"

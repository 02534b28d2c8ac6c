#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# At most once while addresses move, and what each error says of the request.
# guest: --kernel stock --clock icount
HOMA_JOBS=1 exec tests/progs/check/check "once/${HOMA_CASE:-*}"

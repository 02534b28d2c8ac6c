# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The long form of the suite "collectives".

.PHONY: test-collectives
test-collectives: test-programs
	@tests/rig/guest --mem 6144 --timeout 0 -- tests/long_collectives.sh

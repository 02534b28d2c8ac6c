# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The long form of the libhoma and cp_node suites. Its guest needs 14 GB.

.PHONY: test-huge-tools
test-huge-tools: test-programs
	tests/rig/guest --kernel stock --mem 14000 --timeout 0 $(GUEST_FLAGS) -- tests/huge_tools.sh

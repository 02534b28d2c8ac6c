# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The long form of the suite "large".

.PHONY: test-large
test-large: test-programs
	@echo "Every fault and every ending, on parallel CPUs of the debug kernel."
	@HOMA_PARTS=large-long HOMA_LARGE_BYTES=4000000 \
		tests/run large -- --clock real --timeout 0
	@echo "An echo of over 4 GiB."
	@HOMA_PARTS=large-huge tests/run large -- --kernel stock --timeout 0

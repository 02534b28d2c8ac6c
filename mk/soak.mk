# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The long forms of the suites that "make test" runs briefly.

MINUTES ?= 30

.PHONY: soak
soak: test-programs
	@echo "Stress for $(MINUTES) minutes; build/test/stress.err shows progress."
	@HOMA_STRESS_SECONDS=$$(($(MINUTES) * 60)) \
		tests/run stress -- --append kmemleak=on --timeout 0
	@echo "The fault matrix and the fuzzers, on parallel CPUs of the debug kernel."
	@tests/run -j 1 fault fuzz -- --kernel debug --clock real --timeout 0
	@echo "A million RPCs, and the decoder's fuzzer at length."
	@HOMA_RPCS=1000000 HOMA_DECODER_RUNS=20000000 \
		tests/run steady decoder -- --timeout 0

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The long forms of the suites that "make test" runs briefly.

MINUTES ?= 30
DRAWS ?= 2000

.PHONY: soak soak-setups soak-setups-1 soak-setups-2
soak: test-programs
	@echo "Stress for $(MINUTES) minutes; build/test/stress.err shows progress."
	@HOMA_STRESS_SECONDS=$$(($(MINUTES) * 60)) \
		tests/run stress -- --append kmemleak=on --timeout 0
	@echo "The fault matrix and the fuzzers, on parallel CPUs of the debug kernel."
	@tests/run -j 1 fault fuzz -- --kernel debug --clock real --timeout 0
	@echo "The fault matrix on the model NIC, and on a bond over it."
	@HOMA_CASE='*' tests/run modelnic-fault -- --timeout 0
	@echo "A million RPCs, and the decoder's fuzzer at length."
	@HOMA_RPCS=1000000 HOMA_DECODER_RUNS=20000000 \
		tests/run steady decoder -- --timeout 0
	@$(MAKE) -j 2 soak-setups

# Under "make -j 2" the halves run at once. They bypass tests/run, which would
# give both the same logs.
soak-setups: soak-setups-1 soak-setups-2
soak-setups-1 soak-setups-2: soak-setups-%: test-programs
	@log=build/test/setups-$*; mkdir -p build/test; \
	first=$$(($(DRAWS) * ($* - 1) / 2 + 1)) last=$$(($(DRAWS) * $* / 2)); \
	[ $$first -le $$last ] || exit 0; \
	echo "Set-ups $$first to $$last; $$log.tap shows progress."; \
	HOMA_FIRST_DRAW=$$first HOMA_DRAWS=$$((last - first + 1)) \
		tests/rig/guest --kernel stock --clock icount --testing --timeout 0 \
		--log $$log.console $(GUEST_FLAGS) -- tests/suites/setups.sh >$$log.tap; \
	status=$$?; \
	grep -v '^ok \|^1\.\.' $$log.tap; \
	echo "Set-ups $$first to $$last: $$(grep -c '^ok ' $$log.tap) passed," \
		"$$(grep -c '^not ok ' $$log.tap) failed"; \
	exit $$status

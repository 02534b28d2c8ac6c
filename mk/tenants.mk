# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The long form of the suite "tenant-churn".

CHANGES ?= 1000

.PHONY: test-churn
test-churn: test-programs
	@echo "$(CHANGES) changes of policy under load, on parallel CPUs of the debug kernel."
	@HOMA_CHANGES=$(CHANGES) tests/run tenant-churn -- --clock real --timeout 0 $(GUEST_FLAGS)

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

.PHONY: cost-programs interop

cost-programs: programs
	@$(MAKE) -s -C bench/cost
	@$(MAKE) -s -C bench/transfer

bench: cost-programs

interop: programs
	@tests/interop/run "$(PEER)"

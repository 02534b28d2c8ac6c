# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# "bench/run --help" lists the scenarios and explains these options.

bench_option = $(if $($(1)),--$(2) '$($(1))')

.PHONY: bench demo
bench: programs
	@bench/run $(SCENARIO) $(call bench_option,ROWS,rows) \
		$(call bench_option,SEEDS,seeds) \
		$(call bench_option,SECONDS,seconds) \
		$(call bench_option,PEER,peer) \
		$(addprefix --sysctl ,$(SYSCTLS)) $(BENCH_FLAGS)

demo: programs
	@bench/run demo

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Targets that run in QEMU guests and do their own set-up.

.PHONY: programs test-programs test test-kernels test-upgrade lint shell

# As tools and test-tools, but first install the packages that they need.
programs:
	@tests/rig/install guest tools bench
	@$(MAKE) -s tools

test-programs:
	@tests/rig/install guest tools test python
	@$(MAKE) -s test-tools

test: test-programs
	@tests/run $(SUITE) -- $(GUEST_FLAGS)

test-kernels: programs
	@tests/kernels $(KERNEL)

test-upgrade: test-programs
	@tests/run upgrade

lint:
	@tests/lint $(LINTER)

shell: programs
	@tests/rig/guest --terminal --timeout 0 $(GUEST_FLAGS) -- \
		bash --rcfile tests/rig/shell.rc

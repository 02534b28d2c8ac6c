# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

.PHONY: python-package

python-package: programs
	@tests/rig/install python
	@$(MAKE) -s -C python

bench: python-package

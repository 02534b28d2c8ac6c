# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# PyTorch over Homa. Both targets install it from conda-forge.

.PHONY: demo-train test-torch

demo-train:
	@tests/rig/install guest tools
	@tests/torch/run demo $(GUEST_FLAGS)

test-torch:
	@tests/rig/install guest tools test
	@tests/torch/run long $(GUEST_FLAGS)

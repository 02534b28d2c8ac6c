#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The backend of torch.distributed. "make test-torch" is the long form.
# guest: none
. tests/rig/tap.sh

if ! command -v micromamba >/dev/null; then
	skip "PyTorch runs over Homa" "PyTorch comes from conda-forge, which needs micromamba"
	finish
fi
# shellcheck disable=SC2086
exec tests/torch/run quick ${GUEST_FLAGS-}

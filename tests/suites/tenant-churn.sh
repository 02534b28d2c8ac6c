#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# No RPC fails while policy, cgroups and containers change. HOMA_SEED and HOMA_CHANGES vary it.
# guest: --clock icount
. tests/rig/tenants.sh

SEED=${HOMA_SEED:-1}
CHANGES=${HOMA_CHANGES:-100}

# churn SEED: half of the changes.
churn() { "$TENANT_PROGRAMS/churn" "$1" $((CHANGES / 2)) >>/tmp/summary; }

must tenants_up 2
must attach bridged node0 bridged0
must attach routed node0 routed0
must net_apply
check "every RPC is right through $((CHANGES / 2)) changes, with seed $SEED" churn "$SEED"
must sysctl -q net.homa.udp_port=4146
check "and through as many in UDP" churn $((SEED + 1000000))
sed 's/^/# /' /tmp/summary
check "the module unloads with a policy in place" wait_for rmmod homa
finish

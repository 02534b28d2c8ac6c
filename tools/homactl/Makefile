# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
PROGRAMS := homactl
COMMANDS := $(PROGRAMS)
UNITS := homa-tenants.service
include ../common/admin/folder.mk

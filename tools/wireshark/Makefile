# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
DATA := homa.lua
DATA_DIR = $(LIBDIR)/wireshark/plugins
include ../../mk/folder.mk

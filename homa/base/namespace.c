// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "namespace.h"

unsigned int homa_net_id __read_mostly;

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef NETWORK_INTERFACE_H
#define NETWORK_INTERFACE_H

#include <stdbool.h>

#include "homa.h"

bool interface_choose(union homa_addr *local, const union homa_addr *remote, const char *wanted,
		      char *name, const char **why_not);

#endif /* NETWORK_INTERFACE_H */

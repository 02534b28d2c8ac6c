// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "log.h"

static struct fi_provider unregistered = { .name = NAME };

struct fi_provider *provider_handle = &unregistered;

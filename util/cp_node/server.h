/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Servers. The caller serialises these calls. */
#ifndef CP_SERVER_H
#define CP_SERVER_H

#include "options.h"

int servers_start(const struct options *options);
void servers_stop(void);
void servers_log_rates(double seconds);

#endif

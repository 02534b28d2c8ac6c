/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_PING_H
#define HOMACTL_PING_H

int run_ping(char **words);

#endif /* HOMACTL_PING_H */

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_PROMETHEUS_H
#define HOMACTL_PROMETHEUS_H

int show_prometheus(char **words);

#endif /* HOMACTL_PROMETHEUS_H */

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_TOTALS_H
#define HOMACTL_TOTALS_H

int show_counters(char **patterns);
int show_histograms(char **patterns);

#endif /* HOMACTL_TOTALS_H */

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_CHECK_H
#define HOMACTL_CHECK_H

int run_check(char **words);

#endif /* HOMACTL_CHECK_H */

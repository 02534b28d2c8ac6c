/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_JOB_H
#define HOMACTL_JOB_H

int run_job(char **words);

#endif /* HOMACTL_JOB_H */

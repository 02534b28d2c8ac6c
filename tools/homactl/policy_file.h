/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_POLICY_FILE_H
#define HOMACTL_POLICY_FILE_H

struct policy;

/* Returns the policy in an INI file, or in the standard input for "-". Faults end the program. */
struct policy *read_policy(const char *path);

#endif /* HOMACTL_POLICY_FILE_H */

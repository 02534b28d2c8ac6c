/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A change to the tenants' policy, gathered into one netlink message so that all of it
 * takes effect or none. Any fault ends the program.
 */
#ifndef HOMACTL_POLICY_H
#define HOMACTL_POLICY_H

struct policy;

/* With a @file, the tenants will be the whole policy, and faults name their lines in it. */
struct policy *policy_new(const char *file);

/* Says which line the calls that follow come from. */
void policy_at_line(struct policy *policy, long line);

void policy_add_tenant(struct policy *policy, const char *name);

/* Gives the latest tenant a setting. @key is the name of an option, in any letter case. */
void policy_set(struct policy *policy, const char *key, const char *value);

void policy_fail(const struct policy *policy, const char *format, ...)
	__attribute__((noreturn, format(printf, 2, 3)));

/* Sends the change to the kernel, and frees it. */
void policy_commit(struct policy *policy);

void policy_remove_tenant(const char *name);

/* Ends the program with the meaning of the errno that a tenant command got. */
void policy_refused(int error) __attribute__((noreturn));

#endif /* HOMACTL_POLICY_H */

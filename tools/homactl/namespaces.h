/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_NAMESPACES_H
#define HOMACTL_NAMESPACES_H

#include <stdbool.h>
#include <json.h>

/*
 * Returns a row for each network namespace that we may enter, our own first. Each has
 * a distinct name in "netns". The rows, and the namespaces, last until forget_namespaces().
 */
struct json_object *all_namespaces(void);
void forget_namespaces(void);

/* Whether all_namespaces() may have missed some, for lack of privilege. */
bool namespaces_were_denied(void);
void warn_of_denied_namespaces(void);

/* Runs @visit in the namespace of that row, or here if it is NULL. Returns 0 or an errno. */
int in_namespace(struct json_object *netns, void (*visit)(void *data), void *data);

#endif /* HOMACTL_NAMESPACES_H */

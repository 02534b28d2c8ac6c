/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_CONNTRACK_H
#define HOMACTL_CONNTRACK_H

#include <json.h>

/*
 * Returns a new array of this namespace's connection-tracking entries for native Homa, or
 * NULL if we may not read them. Each has the addresses "from" and "to" of its first packet,
 * "reply_from" and "reply_to", the seconds "left" and "idle", and maybe "answered".
 */
struct json_object *native_connections(void);

#endif /* HOMACTL_CONNTRACK_H */

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_CHECK_SOCKETS_H
#define HOMACTL_CHECK_SOCKETS_H

#include <json.h>

void check_sockets(struct json_object *watch);

#endif /* HOMACTL_CHECK_SOCKETS_H */

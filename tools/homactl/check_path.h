/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_CHECK_PATH_H
#define HOMACTL_CHECK_PATH_H

#include <homa.h>
#include <json.h>

/* @known has the peers that have been checked already. */
void check_path(union homa_addr host, struct json_object *known);

#endif /* HOMACTL_CHECK_PATH_H */

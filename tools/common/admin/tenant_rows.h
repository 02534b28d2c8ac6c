/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMA_TOOLS_TENANT_ROWS_H
#define HOMA_TOOLS_TENANT_ROWS_H

#include <json.h>

/* Returns a new array of the tenants, in order of name, or NULL with errno set. */
struct json_object *tenant_rows(void);

#endif /* HOMA_TOOLS_TENANT_ROWS_H */

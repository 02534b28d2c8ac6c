/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_LOG_H
#define PROVIDER_LOG_H

#include <errno.h>
#include <stdbool.h>
#include <rdma/providers/fi_log.h>

#define NAME		"homa"

/*
 * libfabric keeps the provider's log filter and parameters under this handle.
 * fi_prov_ini() sets it; until then it holds only the name.
 */
extern struct fi_provider *provider_handle;

void tell(bool aloud, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif /* PROVIDER_LOG_H */

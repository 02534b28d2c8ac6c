/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_ADDRESS_H
#define PROVIDER_ADDRESS_H

#include <stdbool.h>

#include "homa.h"

socklen_t address_size(int family);
bool address_import(union homa_addr *addr, int family, const void *from);
int address_export(const union homa_addr *addr, void *to, size_t *size);
int address_compare(const union homa_addr *a, const union homa_addr *b);
bool address_resolve(union homa_addr *addr, int family, const char *node,
		     const char *service, uint64_t flags);
const char *address_text(const union homa_addr *addr, char *text, size_t *size);
bool address_choose(union homa_addr *local, const union homa_addr *remote,
		    const char *wanted, char *interface);

#endif /* PROVIDER_ADDRESS_H */

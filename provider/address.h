/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_ADDRESS_H
#define PROVIDER_ADDRESS_H

#include <stdbool.h>

#include "sockaddr.h"

#define ADDRESS_TEXT_SIZE	80

int address_export(const union homa_addr *addr, void *to, size_t *size);
uint32_t address_mark(const union homa_addr *addr);
void address_set_mark(union homa_addr *addr, uint32_t mark);
int address_compare(const void *left, const void *right);
bool address_resolve(union homa_addr *addr, int family, const char *node,
		     const char *service, uint64_t flags);
const char *address_text(const union homa_addr *addr, char *text, size_t *size);
const char *address_name(const union homa_addr *addr, char *text);

#endif /* PROVIDER_ADDRESS_H */

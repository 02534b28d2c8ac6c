/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_INFO_H
#define PROVIDER_INFO_H

#include <stdbool.h>
#include <rdma/fabric.h>

#define SEND_FLAGS	(FI_COMPLETION | FI_INJECT | FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE | \
			 FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE)
#define RECV_FLAGS	(FI_COMPLETION | FI_MULTI_RECV)

bool info_acceptable(const struct fi_info *hints);
uint64_t info_caps(uint64_t asked);
int info_get(uint32_t version, const char *node, const char *service,
	     uint64_t flags, const struct fi_info *hints, struct fi_info **result);

#endif /* PROVIDER_INFO_H */

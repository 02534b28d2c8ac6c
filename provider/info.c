// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the provider offers, and whether that meets a caller's hints. */
#include <limits.h>
#include <net/if.h>
#include <string.h>
#include <sys/param.h>

#include "address.h"
#include "buffer.h"
#include "info.h"
#include "log.h"
#include "socket.h"
#include "wire.h"

#define KINDS		(FI_MSG | FI_TAGGED)
#define DIRECTIONS	(FI_SEND | FI_RECV)
#define REACH		(FI_LOCAL_COMM | FI_REMOTE_COMM)
#define CAPS		(KINDS | DIRECTIONS | REACH | FI_DIRECTED_RECV)

/*
 * Queues and objects are limited only by memory, but callers size their arrays
 * by these numbers, so they have to be modest.
 */
#define QUEUE_SIZE	4096
#define OBJECT_COUNT	1024

static const struct fi_tx_attr tx_attr = {
	.msg_order = FI_ORDER_SAS,
	.inject_size = EAGER_MAX,
	.size = QUEUE_SIZE,
	.iov_limit = IOV_LIMIT,
};

static const struct fi_rx_attr rx_attr = {
	.msg_order = FI_ORDER_SAS,
	.size = QUEUE_SIZE,
	.iov_limit = IOV_LIMIT,
};

static const struct fi_ep_attr ep_attr = {
	.type = FI_EP_RDM,
	.protocol = FI_PROV_SPECIFIC | IPPROTO_HOMA,
	.protocol_version = WIRE_VERSION,
	.max_msg_size = SSIZE_MAX,
	.mem_tag_format = 0xaaaaaaaaaaaaaaaa,	/* 64 fields of one bit */
	.tx_ctx_cnt = 1,
	.rx_ctx_cnt = 1,
};

static const struct fi_domain_attr domain_attr = {
	.threading = FI_THREAD_SAFE,
	.control_progress = FI_PROGRESS_AUTO,
	.data_progress = FI_PROGRESS_MANUAL,
	.resource_mgmt = FI_RM_ENABLED,
	.mr_key_size = sizeof(uint64_t),
	.cq_data_size = sizeof(uint64_t),
	.cq_cnt = OBJECT_COUNT,
	.ep_cnt = OBJECT_COUNT,
	.tx_ctx_cnt = OBJECT_COUNT,
	.rx_ctx_cnt = OBJECT_COUNT,
	.max_ep_tx_ctx = 1,
	.max_ep_rx_ctx = 1,
	.mr_iov_limit = IOV_LIMIT,
	.mr_cnt = SSIZE_MAX,
	.caps = REACH,
};

static bool offered(bool holds, const char *condition)
{
	if (!holds)
		FI_INFO(provider_handle, FI_LOG_CORE, "the hints fail %s\n", condition);
	return holds;
}

#define NEED(condition)	offered(condition, #condition)

static bool tx_acceptable(const struct fi_tx_attr *tx)
{
	return NEED(!(tx->caps & ~CAPS)) &&
	       NEED(!(tx->op_flags & ~SEND_FLAGS)) &&
	       NEED(!(tx->msg_order & ~FI_ORDER_SAS)) &&
	       NEED(!tx->comp_order) &&
	       NEED(tx->inject_size <= EAGER_MAX) &&
	       NEED(tx->iov_limit <= IOV_LIMIT) &&
	       NEED(!tx->rma_iov_limit);
}

static bool rx_acceptable(const struct fi_rx_attr *rx)
{
	return NEED(!(rx->caps & ~CAPS)) &&
	       NEED(!(rx->op_flags & ~RECV_FLAGS)) &&
	       NEED(!(rx->msg_order & ~FI_ORDER_SAS)) &&
	       NEED(!rx->comp_order) &&
	       NEED(rx->iov_limit <= IOV_LIMIT);
}

static bool ep_acceptable(const struct fi_ep_attr *ep)
{
	return NEED(ep->type == FI_EP_UNSPEC || ep->type == FI_EP_RDM) &&
	       NEED(!ep->protocol || ep->protocol == ep_attr.protocol) &&
	       NEED(ep->protocol_version <= WIRE_VERSION) &&
	       NEED(ep->max_msg_size <= SSIZE_MAX) &&
	       NEED(ep->tx_ctx_cnt <= 1 && ep->rx_ctx_cnt <= 1) &&
	       NEED(!ep->auth_key_size);
}

static bool domain_acceptable(const struct fi_domain_attr *domain)
{
	return NEED(!(domain->caps & ~REACH)) &&
	       NEED(domain->data_progress != FI_PROGRESS_AUTO) &&
	       NEED(domain->cq_data_size <= sizeof(uint64_t)) &&
	       NEED(domain->max_ep_tx_ctx <= 1 && domain->max_ep_rx_ctx <= 1) &&
	       NEED(!domain->max_ep_stx_ctx && !domain->max_ep_srx_ctx) &&
	       NEED(!domain->cntr_cnt) &&
	       NEED(!domain->auth_key_size);
}

bool info_acceptable(const struct fi_info *hints)
{
	const char *fabric = hints->fabric_attr ? hints->fabric_attr->name : NULL;

	return (!hints->ep_attr || ep_acceptable(hints->ep_attr)) &&
	       NEED(!(hints->caps & ~CAPS)) &&
	       NEED(!fabric || !strcmp(fabric, NAME)) &&
	       (!hints->tx_attr || tx_acceptable(hints->tx_attr)) &&
	       (!hints->rx_attr || rx_acceptable(hints->rx_attr)) &&
	       (!hints->domain_attr || domain_acceptable(hints->domain_attr));
}

static void describe(struct fi_info *info, const struct fi_info *hints)
{
	uint64_t caps = hints->caps ?: CAPS;

	caps |= (caps & KINDS ? 0 : KINDS) | (caps & DIRECTIONS ? 0 : DIRECTIONS);
	info->caps = caps | REACH;
	*info->tx_attr = tx_attr;
	*info->rx_attr = rx_attr;
	*info->ep_attr = ep_attr;
	*info->domain_attr = domain_attr;
	info->tx_attr->caps = caps & (KINDS | FI_SEND);
	info->rx_attr->caps = caps & (KINDS | FI_RECV | FI_DIRECTED_RECV);

	if (hints->tx_attr) {
		info->tx_attr->op_flags = hints->tx_attr->op_flags;
		info->tx_attr->size = MAX(QUEUE_SIZE, hints->tx_attr->size);
	}
	if (hints->rx_attr) {
		info->rx_attr->op_flags = hints->rx_attr->op_flags;
		info->rx_attr->size = MAX(QUEUE_SIZE, hints->rx_attr->size);
	}
	if (hints->ep_attr && hints->ep_attr->mem_tag_format)
		info->ep_attr->mem_tag_format = hints->ep_attr->mem_tag_format;
	if (hints->domain_attr)
		info->domain_attr->av_type = hints->domain_attr->av_type;
}

/* The addresses from the caller's hints, which locate() then completes. */
struct place {
	union homa_addr local;
	union homa_addr remote;		/* has no family if none was given */
	char interface[IF_NAMESIZE];
};

static bool read_hint(union homa_addr *addr, int family, const void *hint,
		      size_t size)
{
	return !hint || (size >= address_size(family) &&
			 address_import(addr, family, hint));
}

static const char *wanted_interface(const struct fi_info *hints)
{
	char *name = NULL;

	if (hints->domain_attr && hints->domain_attr->name)
		return hints->domain_attr->name;
	fi_param_get_str(provider_handle, "iface", &name);
	return name && *name ? name : NULL;
}

static uint32_t format_of(int family)
{
	return family == AF_INET ? FI_SOCKADDR_IN : FI_SOCKADDR_IN6;
}

static bool locate(struct place *place, int family, const char *node,
		   const char *service, uint64_t flags,
		   const struct fi_info *hints)
{
	union homa_addr *local = &place->local, *remote = &place->remote;
	uint32_t format = hints->addr_format;

	memset(place, 0, sizeof(*place));
	local->sa.sa_family = family;
	if (format && format != FI_SOCKADDR && format != format_of(family))
		return false;
	if (!read_hint(local, family, hints->src_addr, hints->src_addrlen) ||
	    !read_hint(remote, family, hints->dest_addr, hints->dest_addrlen))
		return false;
	if ((node || service) &&
	    !address_resolve(flags & FI_SOURCE ? local : remote, family, node,
			     service, flags))
		return false;
	return address_choose(local, remote->sa.sa_family ? remote : NULL,
			      wanted_interface(hints), place->interface);
}

static struct fi_info *new_info(struct place *place, const struct fi_info *hints)
{
	int family = place->local.sa.sa_family;
	struct fi_fabric_attr fabric = { .name = NAME };
	struct fi_domain_attr domain;
	struct fi_tx_attr tx;
	struct fi_rx_attr rx;
	struct fi_ep_attr ep;
	struct fi_info info = {
		.addr_format = format_of(family),
		.src_addr = &place->local,
		.src_addrlen = address_size(family),
		.tx_attr = &tx,
		.rx_attr = &rx,
		.ep_attr = &ep,
		.domain_attr = &domain,
		.fabric_attr = &fabric,
	};

	describe(&info, hints);
	domain.name = place->interface;
	if (place->remote.sa.sa_family) {
		info.dest_addr = &place->remote;
		info.dest_addrlen = address_size(family);
	}
	return fi_dupinfo(&info);
}

int info_get(uint32_t version, const char *node, const char *service,
	     uint64_t flags, const struct fi_info *hints, struct fi_info **result)
{
	static const int families[] = { AF_INET, AF_INET6 };
	static const struct fi_info no_hints;
	struct fi_info *list = NULL, **tail = &list;
	struct place place;
	int error = 0;

	hints = hints ?: &no_hints;
	if (!NEED(version >= FI_VERSION(1, 5)) || !info_acceptable(hints))
		return -FI_ENODATA;
	for (size_t i = 0; i < sizeof(families) / sizeof(*families); i++) {
		if (!locate(&place, families[i], node, service, flags, hints))
			continue;
		error = socket_probe(families[i]);
		if (error)
			continue;
		*tail = new_info(&place, hints);
		if (!*tail) {
			fi_freeinfo(list);
			return -FI_ENOMEM;
		}
		tail = &(*tail)->next;
	}
	*result = list;
	if (list)
		return 0;
	if (error)
		warn("%s\n", homa_strerror(error));
	else
		warn("no address that fits the request on interface %s\n",
		     wanted_interface(hints) ?: "(any)");
	return -FI_ENODATA;
}

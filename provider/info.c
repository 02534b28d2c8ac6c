// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the provider offers, and whether that meets a caller's hints. */
#include <net/if.h>
#include <stdlib.h>
#include <string.h>

#include "address.h"
#include "info.h"
#include "interface.h"
#include "log.h"
#include "socket.h"
#include "wire.h"

#define MESSAGES	(FI_MSG | FI_TAGGED)
#define ACCESSES	(FI_RMA | FI_ATOMIC)
#define MESSAGE_WAYS	(FI_SEND | FI_RECV)
#define ACCESS_WAYS	(FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)
#define REACH		(FI_LOCAL_COMM | FI_REMOTE_COMM)
#define TX_CAPS		(MESSAGES | ACCESSES | FI_SEND | FI_READ | FI_WRITE)
#define RX_CAPS		(MESSAGES | ACCESSES | FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE | \
			 FI_DIRECTED_RECV | FI_MULTI_RECV | FI_SOURCE)
#define CAPS		(TX_CAPS | RX_CAPS | REACH)

#define ORDERS		(FI_ORDER_SAS | FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_WAR | \
			 FI_ORDER_WAW | FI_ORDER_RMA_RAR | FI_ORDER_RMA_RAW | FI_ORDER_RMA_WAR | \
			 FI_ORDER_RMA_WAW | FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | \
			 FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW)

/*
 * We take up to EAGER_MAX, but say less unless asked. MPICH injects whatever it may, and
 * we must copy those messages to hold them back.
 */
#define INJECT_SIZE	4096

/*
 * Queues and objects are limited only by memory, but callers size their arrays
 * by these numbers, so they have to be modest.
 */
#define QUEUE_SIZE	4096
#define OBJECT_COUNT	1024

static const struct fi_tx_attr tx_attr = {
	.msg_order = ORDERS,
	.inject_size = INJECT_SIZE,
	.size = QUEUE_SIZE,
	.iov_limit = IOV_LIMIT,
	.rma_iov_limit = 1,
};

static const struct fi_rx_attr rx_attr = {
	.msg_order = ORDERS,
	.size = QUEUE_SIZE,
	.iov_limit = IOV_LIMIT,
};

static const struct fi_ep_attr ep_attr = {
	.type = FI_EP_RDM,
	.protocol = PROTOCOL_OF_PROVIDER | IPPROTO_HOMA,
	.protocol_version = WIRE_VERSION,
	.max_msg_size = LENGTH_MAX,
	.max_order_raw_size = EAGER_MAX,
	.max_order_war_size = EAGER_MAX,
	.max_order_waw_size = EAGER_MAX,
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
	.cntr_cnt = OBJECT_COUNT,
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
	       NEED(!(tx->msg_order & ~ORDERS)) &&
	       NEED(!tx->comp_order) &&
	       NEED(tx->inject_size <= EAGER_MAX) &&
	       NEED(tx->iov_limit <= IOV_LIMIT) &&
	       NEED(tx->rma_iov_limit <= 1);
}

static bool rx_acceptable(const struct fi_rx_attr *rx)
{
	return NEED(!(rx->caps & ~CAPS)) &&
	       NEED(!(rx->op_flags & ~RECV_FLAGS)) &&
	       NEED(!(rx->msg_order & ~ORDERS)) &&
	       NEED(!rx->comp_order) &&
	       NEED(rx->iov_limit <= IOV_LIMIT);
}

static bool ep_acceptable(const struct fi_ep_attr *ep)
{
	return NEED(ep->type == FI_EP_UNSPEC || ep->type == FI_EP_RDM) &&
	       NEED(!ep->protocol || ep->protocol == ep_attr.protocol) &&
	       NEED(ep->protocol_version <= WIRE_VERSION) &&
	       NEED(ep->max_msg_size <= LENGTH_MAX) &&
	       NEED(ep->max_order_raw_size <= EAGER_MAX) &&
	       NEED(ep->max_order_war_size <= EAGER_MAX) &&
	       NEED(ep->max_order_waw_size <= EAGER_MAX) &&
	       NEED(ep->tx_ctx_cnt <= 1 && ep->rx_ctx_cnt <= 1) &&
	       NEED(!ep->auth_key_size);
}

static bool domain_acceptable(const struct fi_domain_attr *domain)
{
	return NEED(!(domain->caps & ~REACH)) &&
	       NEED(domain->data_progress != FI_PROGRESS_AUTO) &&
	       NEED(domain->cq_data_size <= sizeof(uint64_t)) &&
	       NEED(domain->mr_iov_limit <= IOV_LIMIT) &&
	       NEED(domain->max_ep_tx_ctx <= 1 && domain->max_ep_rx_ctx <= 1) &&
	       NEED(!domain->max_ep_stx_ctx && !domain->max_ep_srx_ctx) &&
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

/* Adds what the caller has left open. Remote access is given only if it is asked for. */
uint64_t info_caps(uint64_t asked)
{
	uint64_t caps = asked ?: CAPS;

	if (!(caps & (MESSAGES | ACCESSES)))
		caps |= MESSAGES | (caps & ACCESS_WAYS ? ACCESSES : 0);
	if ((caps & MESSAGES) && !(caps & MESSAGE_WAYS))
		caps |= MESSAGE_WAYS;
	if ((caps & ACCESSES) && !(caps & ACCESS_WAYS))
		caps |= ACCESS_WAYS;
	return caps | REACH;
}

/* We need no mode, but keys of our own are harder to hit by mistake. */
static int choose_mr_mode(int offered_modes, uint64_t caps)
{
	if (offered_modes == MR_BASIC || offered_modes == MR_SCALABLE)
		return offered_modes;
	return caps & ACCESSES ? offered_modes & FI_MR_PROV_KEY : 0;
}

static void describe(struct fi_info *info, const struct fi_info *hints)
{
	const struct fi_domain_attr *domain = hints->domain_attr;

	info->caps = info_caps(hints->caps);
	*info->tx_attr = tx_attr;
	*info->rx_attr = rx_attr;
	*info->ep_attr = ep_attr;
	*info->domain_attr = domain_attr;
	info->tx_attr->caps = info->caps & TX_CAPS;
	info->rx_attr->caps = info->caps & RX_CAPS;

	if (hints->tx_attr) {
		info->tx_attr->op_flags = hints->tx_attr->op_flags;
		info->tx_attr->size = MAX(QUEUE_SIZE, hints->tx_attr->size);
		info->tx_attr->inject_size = MAX(INJECT_SIZE, hints->tx_attr->inject_size);
	}
	if (hints->rx_attr) {
		info->rx_attr->op_flags = hints->rx_attr->op_flags;
		info->rx_attr->size = MAX(QUEUE_SIZE, hints->rx_attr->size);
	}
	if (hints->ep_attr && hints->ep_attr->mem_tag_format)
		info->ep_attr->mem_tag_format = hints->ep_attr->mem_tag_format;
	if (domain) {
		info->domain_attr->av_type = domain->av_type;
		info->domain_attr->mr_mode = choose_mr_mode(domain->mr_mode, info->caps);
		/* What we do meets each of these, but callers check for their own. */
		info->domain_attr->threading = domain->threading ?: domain_attr.threading;
		info->domain_attr->control_progress = domain->control_progress ?: FI_PROGRESS_AUTO;
		info->domain_attr->resource_mgmt = domain->resource_mgmt ?: FI_RM_ENABLED;
	}
}

/* The addresses that the caller gave, which interface_choose() then completes. */
struct place {
	union homa_addr local;
	union homa_addr remote;		/* has no family if none was given */
	char interface[IF_NAMESIZE];
};

static bool read_hint(union homa_addr *addr, int family, const void *hint, size_t size)
{
	return !hint || (size >= address_size(family) && address_import(addr, family, hint));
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

static bool read_place(struct place *place, int family, const char *node, const char *service,
		       uint64_t flags, const struct fi_info *hints)
{
	union homa_addr *local = &place->local, *remote = &place->remote;
	uint32_t format = hints->addr_format;

	memset(place, 0, sizeof(*place));
	local->sa.sa_family = family;
	return (!format || format == FI_SOCKADDR || format == format_of(family)) &&
	       read_hint(local, family, hints->src_addr, hints->src_addrlen) &&
	       read_hint(remote, family, hints->dest_addr, hints->dest_addrlen) &&
	       (!(node || service) ||
		address_resolve(flags & FI_SOURCE ? local : remote, family, node, service, flags));
}

/* Returns NULL, or why there is no place. */
static const char *locate(struct place *place, const char *node, const char *service,
			  uint64_t flags, const struct fi_info *hints)
{
	static const int families[] = { AF_INET, AF_INET6 };
	const char *why_not = "the address or its format is not one of IPv4 or IPv6";
	bool open = !node && !hints->src_addr && !hints->dest_addr &&
		    (!service || (flags & FI_SOURCE)) &&
		    (!hints->addr_format || hints->addr_format == FI_SOCKADDR);

	for (size_t i = 0; i < sizeof(families) / sizeof(*families); i++) {
		if (!read_place(place, families[i], node, service, flags, hints))
			continue;
		if (open)
			place->local.sa.sa_family = AF_UNSPEC;
		if (interface_choose(&place->local, &place->remote, wanted_interface(hints),
				     place->interface, &why_not))
			return NULL;
	}
	return why_not;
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
	return dupinfo_1_17(&info);
}

/* Programs that have not asked for us should not hear why we cannot serve them. */
static bool is_named(const struct fi_info *hints)
{
	const char *name = hints->fabric_attr ? hints->fabric_attr->prov_name : NULL;

	name = name ?: getenv("FI_PROVIDER");
	return name && !strcasecmp(name, NAME);
}

static const char *probe(int family)
{
	int error = socket_probe(family);

	if (error == EOPNOTSUPP)
		return "the homa kernel module that is loaded is too old: load this release's";
	return error ? homa_strerror(error) : NULL;
}

int info_get(uint32_t version, const char *node, const char *service,
	     uint64_t flags, const struct fi_info *hints, struct fi_info **result)
{
	static const struct fi_info no_hints;
	const char *why_not, *wanted;
	struct place place;

	hints = hints ?: &no_hints;
	if (!NEED(version >= FI_VERSION(1, 5)) || !info_acceptable(hints))
		return -FI_ENODATA;
	why_not = locate(&place, node, service, flags, hints);
	wanted = why_not ? wanted_interface(hints) : NULL;
	why_not = why_not ?: probe(place.local.sa.sa_family);
	if (why_not) {
		tell(is_named(hints), "%s%s%s", wanted ?: "", wanted ? ": " : "", why_not);
		return -FI_ENODATA;
	}
	*result = new_info(&place, hints);
	return *result ? 0 : -FI_ENOMEM;
}

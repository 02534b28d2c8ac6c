// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Socket addresses, to and from the mapped form that is used everywhere else. */
#include "api.h"

static bool is_ipv6(const struct homa_sock *hsk)
{
	return IS_ENABLED(CONFIG_IPV6) && hsk->inet.sk.sk_family == AF_INET6;
}

bool homa_address_is_any(const struct in6_addr *addr)
{
	return ipv6_addr_any(addr) ||
	       (ipv6_addr_v4mapped(addr) && !addr->s6_addr32[3]);
}

int homa_address_check(struct homa_sock *hsk, const void *name, int length)
{
	int needed = is_ipv6(hsk) ? sizeof(struct sockaddr_in6) :
				    sizeof(struct sockaddr_in);
	const sa_family_t *family = name;

	if (!name || length < (int)sizeof(*family))
		return homa_error(hsk, -EINVAL, "no address");
	if (*family != hsk->inet.sk.sk_family)
		return homa_error(hsk, -EAFNOSUPPORT,
				  "the address is not of the socket's family");
	if (length < needed)
		return homa_error(hsk, -EINVAL, "the address is too short");
	return 0;
}

/* Fill in the destination. As elsewhere in Linux, "any" means this host. */
int homa_address_read(struct homa_sock *hsk, const void *name, int length,
		      struct homa_flow *flow)
{
	const struct sockaddr_in6 *in6 = name;
	const struct sockaddr_in *in4 = name;
	struct in6_addr *addr = &flow->daddr;
	int err = homa_address_check(hsk, name, length);

	if (err)
		return err;
	flow->dport = ntohs(in4->sin_port);
	if (is_ipv6(hsk)) {
		*addr = ipv6_addr_any(&in6->sin6_addr) ? in6addr_loopback :
							 in6->sin6_addr;
		flow->scope = ipv6_iface_scope_id(addr, in6->sin6_scope_id);
	} else {
		ipv6_addr_set_v4mapped(in4->sin_addr.s_addr, addr);
	}
	if (homa_address_is_any(addr))
		ipv6_addr_set_v4mapped(htonl(INADDR_LOOPBACK), addr);
	return 0;
}

/* Write the address of the RPC's other end, and return its length. */
int homa_address_write(const struct homa_rpc *rpc, void *name)
{
	const struct homa_flow *flow = &rpc->flow;

	if (is_ipv6(rpc->hsk)) {
		*(struct sockaddr_in6 *)name = (struct sockaddr_in6) {
			.sin6_family = AF_INET6,
			.sin6_port = htons(flow->dport),
			.sin6_addr = flow->daddr,
			.sin6_scope_id = flow->scope,
		};
		return sizeof(struct sockaddr_in6);
	}
	*(struct sockaddr_in *)name = (struct sockaddr_in) {
		.sin_family = AF_INET,
		.sin_port = htons(flow->dport),
		.sin_addr.s_addr = flow->daddr.s6_addr32[3],
	};
	return sizeof(struct sockaddr_in);
}

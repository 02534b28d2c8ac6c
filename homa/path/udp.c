// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/icmp.h>
#include <linux/module.h>
#include <net/udp_tunnel.h>

#include "../compat.h"
#include "input.h"
#include "ip.h"
#include "offload.h"
#include "udp.h"

/* The one error hook that every kernel has. It is not told the error, but the
 * ICMP header is just before the quoted packet. UDP itself updates the MTU.
 */
static int homa_udp_error(struct sock *sk, struct sk_buff *skb)
{
	const struct icmphdr *cause = (const struct icmphdr *)skb->data - 1;
	struct homa_icmp icmp = {
		.offset = skb_transport_offset(skb) + sizeof(struct udphdr),
	};

	if (homa_header_is_ipv6(skb->data))
		homa_ipv6_read_icmp(skb, cause->type, cause->code, &icmp);
	else
		homa_ipv4_read_icmp(skb, cause->type, cause->code, &icmp);
	if (skb->len <= icmp.offset)
		return 0;
	return homa_icmp_input(skb, &icmp) ? 0 : -ENOENT;
}

/* Linking to udp_tunnel would make a bare insmod fail where it is not loaded. */
static int make_tunnel(struct net *net, struct socket *sock)
{
	struct udp_tunnel_sock_cfg config = {
		.encap_type = 1,
		.encap_rcv = homa_input_udp,
		.encap_err_lookup = homa_udp_error,
		.gro_receive = homa_udp_gro_receive,
		.gro_complete = homa_udp_gro_complete,
	};
	typeof(setup_udp_tunnel_sock) *setup = symbol_request(setup_udp_tunnel_sock);

	if (!setup)
		return -EOPNOTSUPP;
	setup(net, homa_tunnel_sock(sock), &config);
	symbol_put(setup_udp_tunnel_sock);
	return 0;
}

/* One socket serves both families. */
static struct socket *open_port(struct net *net, u16 port)
{
	int family = ipv6_mod_enabled() ? AF_INET6 : AF_INET, err;
	/* The port is at the same place in either kind of address. */
	struct sockaddr_in6 any = { .sin6_family = family, .sin6_port = htons(port) };
	struct socket *sock;

	err = sock_create_kern(net, family, SOCK_DGRAM, IPPROTO_UDP, &sock);
	if (err)
		return ERR_PTR(err);
	sock->sk->sk_ipv6only = 0;
	err = kernel_bind(sock, (struct homa_sockaddr *)&any, sizeof(any)) ?:
	      make_tunnel(net, sock);
	if (!err)
		return sock;
	sock_release(sock);
	return ERR_PTR(err);
}

/* Move to @port, or stop if it is 0. On failure the old port stays open. */
int homa_udp_listen(struct homa_net *hn, u16 port)
{
	struct socket *sock = NULL;

	if (port == hn->settings.udp_port)
		return 0;
	if (port)
		sock = open_port(hn->net, port);
	if (IS_ERR(sock))
		return PTR_ERR(sock);
	if (hn->udp)
		sock_release(hn->udp);
	hn->udp = sock;
	return 0;
}

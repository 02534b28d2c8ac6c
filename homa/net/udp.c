// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/module.h>

#include "../base/compat.h"
#include "udp.h"

/* Linking to udp_tunnel would make a bare insmod fail where it is not loaded. Loading it waits
 * for namespaces that are coming or going, so the caller must hold no lock that those take.
 * Our own exit from @net waits for sysctl handlers, so it must not begin meanwhile.
 */
void homa_udp_load(struct net *net)
{
	if (!try_module_get(THIS_MODULE))
		return;
	if (maybe_get_net(net)) {
		if (symbol_request(setup_udp_tunnel_sock))
			symbol_put(setup_udp_tunnel_sock);
		put_net(net);
	}
	module_put(THIS_MODULE);
}

static int make_tunnel(struct net *net, struct socket *sock, struct udp_tunnel_sock_cfg *hooks)
{
	typeof(setup_udp_tunnel_sock) *setup = symbol_get(setup_udp_tunnel_sock);

	if (!setup)
		return -EOPNOTSUPP;
	setup(net, homa_tunnel_sock(sock), hooks);
	symbol_put(setup_udp_tunnel_sock);
	/* Unlike a tunnel we have no inner checksum, so UDP need not work out a sum for us. */
	inet_dec_convert_csum(sock->sk);
	return 0;
}

/* One socket serves both families. */
static struct socket *open_port(struct net *net, u16 port, struct udp_tunnel_sock_cfg *hooks)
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
	      make_tunnel(net, sock, hooks);
	if (!err)
		return sock;
	sock_release(sock);
	return ERR_PTR(err);
}

static void replace_port(struct homa_udp_port *port, struct socket *sock)
{
	WRITE_ONCE(port->number, sock ? inet_sk(sock->sk)->inet_num : 0);
	if (port->sock)
		sock_release(port->sock);
	port->sock = sock;
}

/* Move to @port, or stop if it is 0. On failure the old port stays open. The client's port is
 * chosen last, so that it cannot take the other's number, and then kept.
 */
int homa_udp_listen(struct homa_net *hn, u16 port, struct udp_tunnel_sock_cfg *hooks)
{
	struct socket *server = NULL, *client = NULL;

	if (port == hn->server_port.number)
		return 0;
	if (port)
		server = open_port(hn->net, port, hooks);
	if (IS_ERR(server))
		return PTR_ERR(server);
	if (port && !hn->client_port.sock) {
		client = open_port(hn->net, 0, hooks);
		if (IS_ERR(client)) {
			sock_release(server);
			return PTR_ERR(client);
		}
		replace_port(&hn->client_port, client);
	}
	replace_port(&hn->server_port, server);
	if (!port)
		replace_port(&hn->client_port, NULL);
	return 0;
}

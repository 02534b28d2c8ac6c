// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Registers Homa as a kind of inet socket. */
#include <linux/module.h>
#include <net/inet_common.h>
#include <net/ipv6.h>
#include <net/protocol.h>

#include "../rpc/events.h"
#include "../rpc/port.h"
#include "../rpc/roll.h"
#include "api.h"
#include "reader.h"

/* These layouts are the ABI, for 32-bit programs too. */
static_assert(sizeof(struct homa_rcvbuf_args) == 16 && sizeof(struct homa_sendmsg_args) == 24);
static_assert(sizeof(struct homa_recvmsg_args) == 88 && sizeof(struct homa_wait_args) == 96);
static_assert(offsetof(struct homa_recvmsg_args, bpage_offsets) == 24);
static_assert(sizeof(struct homa_release_args) == 72 && sizeof(struct homa_abort_args) == 32);
static_assert(sizeof(struct homa_rpc_info) == 184 && offsetof(struct homa_rpc_info, flags) == 180);
static_assert(sizeof(struct homa_info) == 136 && offsetof(struct homa_info, error_msg) == 32);
static_assert(sizeof(struct homa_send_op) == 80 && sizeof(struct homa_event) == 184);
static_assert(sizeof(struct homa_exchange_args) == 64 && sizeof(struct homa_accept_args) == 56);
static_assert(sizeof(struct homa_time_left_args) == 48);
static_assert(HOMA_MAX_MESSAGE_LENGTH == HOMA_WIRE_MAX_MESSAGE);

/* inet_bind() checks the address and the privilege, and runs the cgroup hooks.
 * It refuses a socket that has a port, so it is not shown ours.
 */
static int vet_name(struct socket *sock, struct homa_sockaddr *name,
		    int length, struct in6_addr *addr)
{
	struct sock *sk = sock->sk;
	int err;

	inet_sk(sk)->inet_num = 0;
#if IS_ENABLED(CONFIG_IPV6)
	if (sk->sk_family == AF_INET6) {
		err = inet6_bind(sock, name, length);
		*addr = sk->sk_v6_rcv_saddr;
		return err;
	}
#endif
	err = inet_bind(sock, name, length);
	ipv6_addr_set_v4mapped(sk->sk_rcv_saddr, addr);
	return err;
}

static int homa_note_port(struct sock *sk, unsigned short port)
{
	inet_sk(sk)->inet_num = port;
	return 0;
}

static int homa_bind(struct socket *sock, struct homa_sockaddr *name,
		     int length)
{
	struct homa_sock *hsk = homa_sk(sock->sk);
	struct in6_addr addr;
	int err;

	err = homa_address_check(hsk, name, length);
	if (err)
		return err;
	mutex_lock(&hsk->name_lock);
	err = vet_name(sock, name, length, &addr);
	if (!err) {
		if (homa_address_is_any(&addr))
			addr = hsk->inet.inet_num ? in6addr_any : hsk->addr;
		err = homa_port_bind(hsk, &addr, hsk->inet.inet_num);
	}
	homa_sock_publish_name(hsk);
	mutex_unlock(&hsk->name_lock);
	return err ? homa_error(hsk, err, "cannot bind to that address") : 0;
}

/* Every message names its destination, so there is nothing to remember. */
static int homa_connect(struct socket *sock, struct homa_sockaddr *name,
			int length, int flags)
{
	return 0;
}

static __poll_t homa_poll(struct file *file, struct socket *sock,
			  poll_table *wait)
{
	struct homa_sock *hsk = homa_sk(sock->sk);
	__poll_t mask = 0;

	sock_poll_wait(file, sock, wait);
	if (homa_inbox_readable(&hsk->inbox) || READ_ONCE(hsk->shut_down) ||
	    homa_has_own_work(hsk, true) || homa_sock_is_drained(hsk) ||
	    (READ_ONCE(hsk->wanted) && !READ_ONCE(hsk->inbox.pool)))
		mask |= EPOLLIN | EPOLLRDNORM;
	if (homa_is_writable(&hsk->charges) &&
	    !(READ_ONCE(hsk->charges.large_refused) && atomic_long_read(&hsk->charges.large_bytes)))
		mask |= EPOLLOUT | EPOLLWRNORM;
	return mask;
}

static int homa_init_sock(struct sock *sk)
{
	struct homa_sock *hsk = homa_sk(sk);

	homa_claim_sockopts(sk->sk_socket);
	homa_sysctl_use(homa_net(sock_net(sk)));
	return homa_sock_init(hsk, homa_timer_expired) ?: homa_roll_join(hsk) ?:
	       homa_port_assign(hsk);
}

/* A closed socket is freed through one of these, which do not hold the module. */
static struct proto homa_unowned, homa6_unowned;

static void homa_destroy_sock(struct sock *sk)
{
	homa_destroy(homa_sk(sk), sk->sk_family == AF_INET ? &homa_unowned :
							     &homa6_unowned);
}

static int register_proto(struct proto *proto, struct proto *unowned)
{
	int err = proto_register(proto, 1);

	*unowned = *proto;
	unowned->owner = NULL;
	return err;
}

/* sk_common_release() calls this unchecked, but homa_destroy_sock() has freed the port. */
static void homa_unhash(struct sock *sk)
{
}

/* Only memory cgroups limit us, but the kernel needs all of these to charge them. */
static atomic_long_t homa_memory_allocated;
static DEFINE_PER_CPU(int, homa_memory_per_cpu);
static long homa_memory_limits[3] = { LONG_MAX, LONG_MAX, LONG_MAX };
static int homa_memory_floor;

#define HOMA_PROTO \
	.owner = THIS_MODULE, \
	.init = homa_init_sock, \
	.destroy = homa_destroy_sock, \
	.close = homa_close, \
	.unhash = homa_unhash, \
	.get_port = homa_note_port, \
	.memory_allocated = &homa_memory_allocated, \
	.per_cpu_fw_alloc = &homa_memory_per_cpu, \
	.sysctl_mem = homa_memory_limits, \
	.sysctl_rmem = &homa_memory_floor, \
	.sysctl_wmem = &homa_memory_floor

#define HOMA_PROTO_OPS \
	.owner = THIS_MODULE, \
	.bind = homa_bind, \
	.connect = homa_connect, \
	.socketpair = sock_no_socketpair, \
	.accept = sock_no_accept, \
	.listen = sock_no_listen, \
	.mmap = sock_no_mmap, \
	.poll = homa_poll, \
	.ioctl = homa_ioctl, \
	HOMA_COMPAT_IOCTL \
	.shutdown = homa_shutdown, \
	.setsockopt = homa_setsockopt, \
	.getsockopt = homa_getsockopt, \
	.sendmsg = homa_sendmsg, \
	.recvmsg = homa_recvmsg

#ifdef CONFIG_COMPAT
#define HOMA_COMPAT_IOCTL .compat_ioctl = homa_compat_ioctl,
#else
#define HOMA_COMPAT_IOCTL
#endif

static struct proto homa_proto = {
	HOMA_PROTO,
	.name = "HOMA",
	.obj_size = sizeof(struct homa_sock),
};

static const struct proto_ops homa_ops = {
	HOMA_PROTO_OPS,
	.family = PF_INET,
	.release = inet_release,
	.getname = inet_getname,
};

static struct inet_protosw homa_protosw = {
	.type = SOCK_DGRAM,
	.protocol = IPPROTO_HOMA,
	.prot = &homa_proto,
	.ops = &homa_ops,
};

#if IS_ENABLED(CONFIG_IPV6)
struct homa6_sock {
	struct homa_sock homa;
	struct ipv6_pinfo inet6;
};

static struct proto homa6_proto = {
	HOMA_PROTO,
	HOMA_IPV6_PINFO_OFFSET(offsetof(struct homa6_sock, inet6))
	.name = "HOMAv6",
	.obj_size = sizeof(struct homa6_sock),
};

static const struct proto_ops homa6_ops = {
	HOMA_PROTO_OPS,
	.family = PF_INET6,
	.release = inet6_release,
	.getname = inet6_getname,
};

static struct inet_protosw homa6_protosw = {
	.type = SOCK_DGRAM,
	.protocol = IPPROTO_HOMA,
	.prot = &homa6_proto,
	.ops = &homa6_ops,
};
#endif

int homa_sockets_start(void)
{
	int err = register_proto(&homa_proto, &homa_unowned);

	if (err)
		return err;
#if IS_ENABLED(CONFIG_IPV6)
	err = register_proto(&homa6_proto, &homa6_unowned);
	if (!err) {
		err = inet6_register_protosw(&homa6_protosw);
		if (err)
			proto_unregister(&homa6_proto);
	}
#endif
	if (err)
		proto_unregister(&homa_proto);
	else
		inet_register_protosw(&homa_protosw);
	return err;
}

void homa_sockets_stop(void)
{
	inet_unregister_protosw(&homa_protosw);
	homa_closed_drain();
#if IS_ENABLED(CONFIG_IPV6)
	inet6_unregister_protosw(&homa6_protosw);
	proto_unregister(&homa6_proto);
#endif
	proto_unregister(&homa_proto);
}

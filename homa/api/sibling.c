// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* HOMAIOCSIBLING. A socket's pool belongs to one process and is set once, so a server that is
 * passed a bound socket serves its name from another. Having the descriptor is its authority.
 */
#include <linux/file.h>

#include "../rpc/port.h"
#include "api.h"

/* No descriptor leads to @sibling yet, so it needs no lock. */
static int take_name(struct homa_sock *sibling, struct homa_sock *hsk)
{
	struct sock *sk = &sibling->inet.sk, *from = &hsk->inet.sk;
	int err;

	sk->sk_mark = READ_ONCE(from->sk_mark);
	sk->sk_priority = READ_ONCE(from->sk_priority);
	sk->sk_max_pacing_rate = READ_ONCE(from->sk_max_pacing_rate);
	sibling->pacing_rate = READ_ONCE(hsk->pacing_rate);
	sk->sk_reuseport = from->sk_reuseport;
	mutex_lock(&hsk->name_lock);
	err = homa_port_share(sibling, hsk);
	mutex_unlock(&hsk->name_lock);
	homa_sock_publish_name(sibling);
	return err;
}

/* Returns the new descriptor. */
int homa_open_sibling(struct homa_sock *hsk)
{
	struct sock *sk = &hsk->inet.sk;
	struct socket *sock;
	struct file *file;
	int err, fd;

	/* A module cannot copy a filter, and the sibling must not be a way around it. */
	if (rcu_access_pointer(sk->sk_filter))
		return homa_error(hsk, -EOPNOTSUPP, "the socket has a filter");
	err = __sock_create(sock_net(sk), sk->sk_family, SOCK_DGRAM, IPPROTO_HOMA, &sock, false);
	if (err)
		return err;
	file = sock_alloc_file(sock, 0, NULL);
	if (IS_ERR(file))
		return PTR_ERR(file);
	err = take_name(homa_sk(sock->sk), hsk);
	fd = err ? homa_error(hsk, err, "cannot share that name") : get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		fput(file);
	else
		fd_install(fd, file);
	return fd;
}

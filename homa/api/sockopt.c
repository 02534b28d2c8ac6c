// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Socket options. One that Homa would ignore is refused. */
#include "../rpc/port.h"
#include "api.h"

/* A pool must have room for two messages of the greatest length. This does not depend on
 * the number of CPUs, because C libraries count those in different ways.
 */
#define HOMA_MIN_POOL (2 * HOMA_MAX_MESSAGE_LENGTH + HOMA_BPAGE_SIZE)

/* Packets take more memory than their payload, and some wait for pool space. */
static void size_receive_queue(struct sock *sk, u64 pool_size)
{
	lock_sock(sk);
	if (!(sk->sk_userlocks & SOCK_RCVBUF_LOCK))
		WRITE_ONCE(sk->sk_rcvbuf, min_t(u64, 3 * pool_size + SZ_32M, SZ_1G));
	release_sock(sk);
}

static int create_pool(struct homa_sock *hsk, const struct homa_rcvbuf_args *args)
{
	void __user *start = u64_to_user_ptr(args->start);

	lockdep_assert_held(&hsk->name_lock);
	if (hsk->inbox.pool)
		return homa_error(hsk, -EINVAL, "the socket already has a pool");
	if (!PAGE_ALIGNED(args->start) || args->length < HOMA_MIN_POOL ||
	    args->length > SZ_4G)
		return homa_error(hsk, -EINVAL,
				  "the pool is misaligned, too small or too large");
	if (!current->mm || !access_ok(start, args->length) ||
	    clear_user(start, sizeof(*args)))
		return homa_error(hsk, -EFAULT, "cannot write to the pool");
	size_receive_queue(&hsk->inet.sk, args->length);
	return homa_inbox_set_pool(&hsk->inbox, start, args->length);
}

static int set_pool(struct homa_sock *hsk, sockptr_t value, unsigned int length)
{
	struct homa_rcvbuf_args args;
	int err;

	if (length != sizeof(args))
		return -EINVAL;
	if (copy_from_sockptr(&args, value, sizeof(args)))
		return -EFAULT;
	mutex_lock(&hsk->name_lock);
	err = create_pool(hsk, &args);
	if (!err)
		homa_port_has_pool(hsk);
	mutex_unlock(&hsk->name_lock);
	return err;
}

static int set_server(struct homa_sock *hsk, sockptr_t value, unsigned int length)
{
	int on;

	if (length != sizeof(on))
		return -EINVAL;
	if (copy_from_sockptr(&on, value, sizeof(on)))
		return -EFAULT;
	WRITE_ONCE(hsk->is_server, !!on);
	return 0;
}

static int set_large(struct homa_sock *hsk, sockptr_t value, unsigned int length)
{
	struct homa_large_args args;

	if (length != sizeof(args))
		return -EINVAL;
	if (copy_from_sockptr(&args, value, sizeof(args)))
		return -EFAULT;
	if (args.limit < HOMA_MAX_MESSAGE_LENGTH || args.offer_above > HOMA_MAX_MESSAGE_LENGTH)
		return homa_error(hsk, -EINVAL, "the limit is too low, or the threshold too high");
	WRITE_ONCE(hsk->inbox.offer_above, args.offer_above);
	WRITE_ONCE(hsk->inbox.limit, args.limit);
	return 0;
}

/* We pace the socket ourselves. fq would apply its rate to other sockets' packets too. */
static int set_pacing(struct socket *sock, sockptr_t value, unsigned int length)
{
	int err = sock_setsockopt(sock, SOL_SOCKET, SO_MAX_PACING_RATE, value, length);
	struct sock *sk = sock->sk;
	unsigned long rate;

	if (err)
		return err;
	lock_sock(sk);
	rate = READ_ONCE(sk->sk_max_pacing_rate);
	WRITE_ONCE(sk->sk_pacing_rate, ~0UL);
	WRITE_ONCE(homa_sk(sk)->pacing_rate, rate == ~0UL ? 0 : rate);
	WRITE_ONCE(homa_sk(sk)->pace, 0);
	release_sock(sk);
	return 0;
}

/* The first two hold without our help: a closed socket never keeps its port, and a peer is
 * always watched.
 */
static const int homa_honoured[] = {
	SO_REUSEADDR, SO_KEEPALIVE, SO_LINGER, SO_REUSEPORT,
	SO_SNDBUF, SO_SNDBUFFORCE, SO_RCVBUF, SO_RCVBUFFORCE, SO_BUF_LOCK,
	SO_SNDTIMEO_OLD, SO_SNDTIMEO_NEW, SO_RCVTIMEO_OLD, SO_RCVTIMEO_NEW,
	SO_PRIORITY, SO_MARK, SO_BINDTODEVICE, SO_BINDTOIFINDEX,
	SO_ATTACH_FILTER, SO_ATTACH_BPF, SO_DETACH_FILTER, SO_LOCK_FILTER,
	SO_BUSY_POLL, SO_PREFER_BUSY_POLL, SO_BUSY_POLL_BUDGET,
};

static bool is_honoured(int name)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(homa_honoured); i++)
		if (homa_honoured[i] == name)
			return true;
	return false;
}

int homa_setsockopt(struct socket *sock, int level, int name, sockptr_t value,
		    unsigned int length)
{
	struct homa_sock *hsk = homa_sk(sock->sk);

	if (level == IPPROTO_HOMA && name == SO_HOMA_RCVBUF)
		return set_pool(hsk, value, length);
	if (level == IPPROTO_HOMA && name == SO_HOMA_SERVER)
		return set_server(hsk, value, length);
	if (level == IPPROTO_HOMA && name == SO_HOMA_LARGE)
		return set_large(hsk, value, length);
	if (level == SOL_SOCKET && name == SO_MAX_PACING_RATE)
		return set_pacing(sock, value, length);
	if (level == SOL_SOCKET && is_honoured(name))
		return sock_setsockopt(sock, level, name, value, length);
	return homa_error(hsk, -ENOPROTOOPT, "Homa does not have that option");
}

static int put_option(char __user *dest, int __user *ulength, const void *value,
		      int size)
{
	int length;

	if (get_user(length, ulength))
		return -EFAULT;
	if (length < size)
		return -EINVAL;
	if (copy_to_user(dest, value, size))
		return -EFAULT;
	return put_user(size, ulength);
}

static int get_tenant(struct homa_sock *hsk, char __user *dest, int __user *ulength)
{
	char name[HOMA_MAX_TENANT_NAME + 1] = {};
	const struct homa_rule *rule;

	rcu_read_lock();
	rule = homa_outlet_rule(&hsk->outlet);
	if (rule)
		strscpy(name, rule->name, sizeof(name));
	rcu_read_unlock();
	return put_option(dest, ulength, name, sizeof(name));
}

int homa_getsockopt(struct socket *sock, int level, int name, char __user *dest,
		    int __user *ulength)
{
	struct homa_sock *hsk = homa_sk(sock->sk);
	/* Pairs with the release in homa_inbox_set_pool(). */
	struct homa_pool *pool = smp_load_acquire(&hsk->inbox.pool);
	struct homa_rcvbuf_args args = {
		.start = pool ? (uintptr_t)pool->start : 0,
		.length = homa_pool_size(pool),
	};
	struct homa_large_args large = {
		.limit = READ_ONCE(hsk->inbox.limit),
		.offer_above = READ_ONCE(hsk->inbox.offer_above),
		.affordable = homa_account_limit(hsk->charges.account, HOMA_UNREAD),
	};
	int on = READ_ONCE(hsk->is_server);

	if (level == IPPROTO_HOMA && name == SO_HOMA_RCVBUF)
		return put_option(dest, ulength, &args, sizeof(args));
	if (level == IPPROTO_HOMA && name == SO_HOMA_SERVER)
		return put_option(dest, ulength, &on, sizeof(on));
	if (level == IPPROTO_HOMA && name == SO_HOMA_LARGE)
		return put_option(dest, ulength, &large, sizeof(large));
	if (level == IPPROTO_HOMA && name == SO_HOMA_TENANT)
		return get_tenant(hsk, dest, ulength);
	return -ENOPROTOOPT;
}

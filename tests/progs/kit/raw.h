/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The socket ABI without libhoma, for the tests of that ABI and for bench/cost.
 * All is inline, because the benchmark counts these instructions against TCP's.
 */
#ifndef KIT_RAW_H
#define KIT_RAW_H

#include <stdint.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <linux/homa.h>

static inline int raw_set_pool(int fd, void *pool, size_t bytes)
{
	struct homa_rcvbuf_args args = { .start = (uintptr_t)pool, .length = bytes };

	return setsockopt(fd, IPPROTO_HOMA, SO_HOMA_RCVBUF, &args, sizeof(args));
}

/* Homa takes @args only with a control length of 0. */
static inline struct msghdr raw_send_header(const void *to, socklen_t to_size,
					    struct iovec *parts, size_t count,
					    struct homa_sendmsg_args *args)
{
	return (struct msghdr){
		.msg_name = (void *)to,
		.msg_namelen = to_size,
		.msg_iov = parts,
		.msg_iovlen = count,
		.msg_control = args,
	};
}

/* The call gives back the bpages that @args still lists. */
static inline struct msghdr raw_receive_header(void *from, socklen_t from_size,
					       struct homa_recvmsg_args *args)
{
	return (struct msghdr){
		.msg_name = from,
		.msg_namelen = from_size,
		.msg_control = args,
		.msg_controllen = sizeof(*args),
	};
}

/* Finds a received message of @length bytes in @pool, and returns its count of parts. */
static inline int raw_parts(struct iovec parts[HOMA_MAX_BPAGES], void *pool,
			    const struct homa_recvmsg_args *args, int length)
{
	int count;

	for (count = 0; length > 0; count++, length -= HOMA_BPAGE_SIZE) {
		parts[count].iov_base = (char *)pool + args->bpage_offsets[count];
		parts[count].iov_len = length < HOMA_BPAGE_SIZE ? length : HOMA_BPAGE_SIZE;
	}
	return count;
}

#endif

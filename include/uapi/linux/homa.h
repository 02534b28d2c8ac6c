/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause */
/* The socket interface of the Homa transport; see homa(7). */
#ifndef _UAPI_LINUX_HOMA_H
#define _UAPI_LINUX_HOMA_H

#include <linux/ioctl.h>
#include <linux/types.h>
#ifdef __KERNEL__
#include <linux/in.h>
#include <linux/in6.h>
#include <linux/socket.h>
#else
#include <netinet/in.h>
#include <sys/socket.h>
#endif

#define IPPROTO_HOMA		146

/* The most for sendmsg(), recvmsg() and the pool. A longer message is "large". */
#define HOMA_MAX_MESSAGE_LENGTH	1000000
#define HOMA_MAX_LARGE_LENGTH	((1ULL << 48) - 1)

/* Incoming messages are stored in "bpages" of the socket's buffer pool. */
#define HOMA_BPAGE_SHIFT	16
#define HOMA_BPAGE_SIZE		(1 << HOMA_BPAGE_SHIFT)
#define HOMA_MAX_BPAGES		16

/* Ports from here up are assigned by socket(); those below, by bind(). */
#define HOMA_MIN_DEFAULT_PORT	0x8000

/* Socket options, at level IPPROTO_HOMA */
#define SO_HOMA_RCVBUF		10	/* struct homa_rcvbuf_args */
#define SO_HOMA_SERVER		11	/* int: accept requests */
#define SO_HOMA_LARGE		160	/* struct homa_large_args */
#define SO_HOMA_TENANT		161	/* char[64], read only: its name, or "" */

struct homa_rcvbuf_args {
	__u64 start;		/* page aligned */
	__u64 length;
};

/* The first two start as HOMA_MAX_MESSAGE_LENGTH, which is the least and the most for them. */
struct homa_large_args {
	__u64 limit;		/* a longer message is refused */
	__u64 offer_above;	/* a longer one is offered, and skips the pool */
	__u64 affordable;	/* out: memory that its cgroup can spare for unread messages */
};

/* sendmsg(): msg_control points here and msg_controllen is 0. */
struct homa_sendmsg_args {
	__u64 id;		/* in: 0, or the request to answer; out: RPC */
	__u64 completion_cookie;
	__u32 flags;
	__u32 reserved;
};

#define HOMA_SENDMSG_PRIVATE		0x01	/* collected only by id */
#define HOMA_SENDMSG_VALID_FLAGS	0x01

/* recvmsg(): msg_control points here and msg_controllen is its size. */
struct homa_recvmsg_args {
	__u64 id;		/* in: 0 or a private RPC; out: odd = request */
	__u64 completion_cookie;
	__u32 num_bpages;	/* in: given back; out: holding the message */
	__u32 reserved;
	__u32 bpage_offsets[HOMA_MAX_BPAGES];
};

/*
 * HOMAIOCWAIT: recvmsg() for one private RPC, with its own time limit. Returns
 * the response's length. EAGAIN means that time ran out and the RPC lives on.
 */
struct homa_wait_args {
	struct homa_recvmsg_args recv;
	__s64 timeout_ns;	/* 0: do not wait; negative: no limit */
};

/* HOMAIOCRELEASE: give buffers back without receiving. */
struct homa_release_args {
	__u32 num_bpages;
	__u32 reserved;
	__u32 bpage_offsets[HOMA_MAX_BPAGES];
};

struct homa_abort_args {
	__u64 id;		/* 0: every client RPC of the socket */
	__u32 error;		/* errno for recvmsg(); 0: report nothing */
	__u32 _pad1;
	__u64 _pad2[2];
};

/* The family is the socket's. */
union homa_peer_addr {
	struct sockaddr_in in4;
	struct sockaddr_in6 in6;
};

/* One message for HOMAIOCEXCHANGE to send */
struct homa_send_op {
	__u64 id;		/* in: 0, or the request to answer; out: RPC */
	__u64 completion_cookie;
	__u64 data;		/* array of struct iovec */
	__u64 into;		/* likewise; where a request's response lands */
	__u16 data_count;
	__u16 into_count;	/* 0: in the pool, or else it is offered */
	__u32 flags;		/* in and out */
	union homa_peer_addr peer;
	__u32 reserved;
	__u64 timeout_ns;	/* a request fails with ETIME after this; 0: never */
};

#define HOMA_SEND_PRIVATE	0x01	/* a request whose events come only by name */
#define HOMA_SEND_ZEROCOPY	0x02	/* @data is lent until the RPC's last event */

/*
 * A large message may be copied as it is sent. That happens if it is private or does
 * not fit in send memory; otherwise this flag is cleared. While it is set, the
 * caller must wait for the RPC by name, until HOMA_EVENT_SENT.
 */
#define HOMA_SEND_PIECEMEAL	0x04

enum homa_event_kind {
	HOMA_EVENT_POOL,	/* a message, in @bpage_offsets */
	HOMA_EVENT_PLACED,	/* a message, in the buffer that was named for it */
	HOMA_EVENT_OFFER,	/* a message that needs HOMAIOCACCEPT */
	HOMA_EVENT_SENT,	/* we are done with a zero-copy response or a piecemeal message */
};

#define HOMA_HEAD_BYTES		128

/* With an @error, the RPC has ended and @kind tells what it would have brought. */
struct homa_event {
	__u64 id;
	__u64 completion_cookie;
	__u64 length;
	__u16 kind;
	__u16 error;
	union homa_peer_addr peer;
	union {
		__u32 bpage_offsets[HOMA_MAX_BPAGES];
		__u8 head[HOMA_HEAD_BYTES];	/* the start of an offered message */
	};
};

/*
 * HOMAIOCEXCHANGE: send, then give buffers back, then wait for an event and take
 * those that are ready. It stops at the first failure, which it returns unless it
 * has an event. Either way, each count becomes the number done.
 */
struct homa_exchange_args {
	__u32 num_sends;
	__u32 num_releases;
	__u32 num_events;
	__u32 flags;
	__u64 sends;		/* array of struct homa_send_op */
	__u64 releases;		/* array of __u32 bpage offsets */
	__u64 events;		/* array of struct homa_event */
	__u64 only;		/* 0, or a homa_send_op that names the RPC to wait for */
	__s64 timeout_ns;	/* with HOMA_EXCHANGE_TIMED; negative: no limit */
	__u64 reserved;
};

/* @timeout_ns replaces O_NONBLOCK, SO_SNDTIMEO and SO_RCVTIMEO. */
#define HOMA_EXCHANGE_TIMED	0x01

/* HOMAIOCACCEPT: name the buffer for an offered message. */
struct homa_accept_args {
	__u64 id;
	__u64 completion_cookie;	/* for a request's events */
	__u64 into;		/* array of struct iovec */
	__u32 into_count;	/* 0: refuse it, or give up a request that was accepted */
	union homa_peer_addr peer;
};

/* HOMAIOCTIMELEFT: for how long the caller of a request that was read will wait. */
struct homa_time_left_args {
	__u64 id;
	__s64 left_ns;		/* out: 0 if it has stopped, or HOMA_NO_DEADLINE */
	union homa_peer_addr peer;
	__u32 reserved;
};

#define HOMA_NO_DEADLINE	0x7fffffffffffffffLL

#define HOMA_RPC_BUF_STALL	1	/* waiting for pool space, or to be accepted */
#define HOMA_RPC_PRIVATE	2
#define HOMA_RPC_RX_READY	4	/* complete, in the pool, unread */
#define HOMA_RPC_RX_COPY	8	/* has data not yet in the pool */

struct homa_rpc_info {
	__u64 id;
	union {
#ifdef __KERNEL__
		struct __kernel_sockaddr_storage storage;
#else
		struct sockaddr_storage storage;
#endif
		struct sockaddr_in in4;
		struct sockaddr_in6 in6;
	} peer;
	__u64 completion_cookie;
	__s32 tx_length;	/* -1: no outgoing message yet */
	__u32 tx_sent;
	__u32 tx_granted;
	__u32 tx_prio;
	__s32 rx_length;	/* -1: no incoming message yet */
	__u32 rx_remaining;
	__u32 rx_gaps;
	__u32 rx_gap_bytes;
	__u32 rx_granted;
	__u16 flags;		/* HOMA_RPC_* */
	__u16 _pad;
};

#define HOMA_ERROR_MSG_SIZE	104

struct homa_info {
	__u64 rpc_info;		/* in: array of struct homa_rpc_info, or 0 */
	__u64 rpc_info_length;	/* in: its size in bytes */
	__u64 bpool_avail_bytes;
	__u32 port;
	__u32 num_rpcs;		/* all of them, even if fewer fit */
	char error_msg[HOMA_ERROR_MSG_SIZE];	/* why a call last failed */
};

#define HOMAIOCINFO	_IOWR('h', 0x90, struct homa_info)
#define HOMAIOCABORT	_IOWR('h', 0x91, struct homa_abort_args)
#define HOMAIOCFREEZE	_IO('h', 0x92)		/* accepted; does nothing */
#define HOMAIOCWAIT	_IOWR('h', 0xa0, struct homa_wait_args)
#define HOMAIOCRELEASE	_IOW('h', 0xa1, struct homa_release_args)
#define HOMAIOCEXCHANGE	_IOWR('h', 0xa2, struct homa_exchange_args)
#define HOMAIOCACCEPT	_IOW('h', 0xa3, struct homa_accept_args)

/* End the RPCs that the calling process has lent buffers to, and wait until those are free. */
#define HOMAIOCRECALL	_IO('h', 0xa4)
#define HOMAIOCTIMELEFT	_IOWR('h', 0xa5, struct homa_time_left_args)

/* Take no more requests. Once every RPC is finished, receiving gives ESHUTDOWN. */
#define HOMAIOCDRAIN	_IO('h', 0xa6)

/* Returns a new socket, close-on-exec and without a pool, that shares this server's name. */
#define HOMAIOCSIBLING	_IO('h', 0xa7)

#endif /* _UAPI_LINUX_HOMA_H */

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base.h"
#include "streams.h"

struct pending {
	STAILQ_ENTRY(pending) link;
	struct header header;
};

STAILQ_HEAD(pending_queue, pending);

/*
 * A closed stream is kept for the next connection, never freed, so a thread
 * that holds a stale event for it does no harm.
 */
struct stream {
	struct stream *next;
	int fd;			/* -1: closed. Changes under both locks */

	pthread_mutex_t rx_lock;	/* taken before tx_lock */
	struct header header;
	int rx_bytes;		/* of the message that is arriving */

	pthread_mutex_t tx_lock;
	struct pending_queue queue;
	int tx_bytes;		/* of the first message in @queue */
};

static int watch(struct streams *set, int fd, uint32_t events, void *ptr)
{
	struct epoll_event event = { .events = events, .data.ptr = ptr };

	if (epoll_ctl(set->epoll_fd, EPOLL_CTL_ADD, fd, &event))
		return log_error("epoll: %m");
	return 0;
}

int streams_init(struct streams *set)
{
	pthread_mutex_init(&set->lock, NULL);
	set->listen_fd = -1;
	set->epoll_fd = epoll_create1(0);
	set->stop_fd = eventfd(0, 0);
	return watch(set, set->stop_fd, EPOLLIN, &set->stop_fd);
}

/* Accepted connections inherit these options from the listener. */
static int tcp_socket(const struct streams *set, int family)
{
	int fd = socket(family, SOCK_STREAM, 0), on = 1;

	if (fd < 0)
		return log_error("cannot open a TCP socket: %m");
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	if (*set->cc && setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, set->cc,
				   strlen(set->cc))) {
		log_error("--cc %s: %m; see net.ipv4.tcp_allowed_congestion_control",
			  set->cc);
		close(fd);
		return -1;
	}
	return fd;
}

static bool stream_reuse(struct stream *stream, int fd)
{
	bool was_closed;

	pthread_mutex_lock(&stream->rx_lock);
	pthread_mutex_lock(&stream->tx_lock);
	was_closed = stream->fd < 0;
	if (was_closed)
		stream->fd = fd;
	pthread_mutex_unlock(&stream->tx_lock);
	pthread_mutex_unlock(&stream->rx_lock);
	return was_closed;
}

static struct stream *stream_open(struct streams *set, int fd)
{
	struct stream *stream;

	pthread_mutex_lock(&set->lock);
	stream = set->all;
	while (stream && !stream_reuse(stream, fd))
		stream = stream->next;
	if (!stream) {
		stream = zalloc(1, sizeof(*stream));
		stream->fd = fd;
		pthread_mutex_init(&stream->rx_lock, NULL);
		pthread_mutex_init(&stream->tx_lock, NULL);
		STAILQ_INIT(&stream->queue);
		stream->next = set->all;
		set->all = stream;
	}
	pthread_mutex_unlock(&set->lock);

	if (watch(set, fd, EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, stream))
		return NULL;
	return stream;
}

static void dequeue(struct stream *stream)
{
	struct pending *first = STAILQ_FIRST(&stream->queue);

	STAILQ_REMOVE_HEAD(&stream->queue, link);
	free(first);
	stream->tx_bytes = 0;
}

/* The caller holds rx_lock, or is the only thread. */
static void stream_close(struct stream *stream)
{
	pthread_mutex_lock(&stream->tx_lock);
	close(stream->fd);
	stream->fd = -1;
	stream->rx_bytes = 0;
	while (!STAILQ_EMPTY(&stream->queue))
		dequeue(stream);
	pthread_mutex_unlock(&stream->tx_lock);
}

int streams_listen(struct streams *set, int family, int port)
{
	union homa_addr any = { .in6 = {
		.sin6_family = family,
		.sin6_port = htons(port),	/* at the same place in IPv4 */
	} };

	set->listen_fd = tcp_socket(set, family);
	if (set->listen_fd < 0)
		return -1;
	if (bind(set->listen_fd, &any.sa, sizeof(any)) ||
	    listen(set->listen_fd, SOMAXCONN) ||
	    fcntl(set->listen_fd, F_SETFL, O_NONBLOCK))
		return log_error("cannot listen on TCP port %d: %m", port);
	return watch(set, set->listen_fd, EPOLLIN | EPOLLET, &set->listen_fd);
}

struct stream *streams_connect(struct streams *set, const union homa_addr *to,
			       const char *name)
{
	int fd = tcp_socket(set, to->sa.sa_family);

	if (fd < 0)
		return NULL;
	if (connect(fd, &to->sa, sizeof(*to))) {
		log_error("cannot connect to %s, TCP port %d: %m", name,
			  ntohs(to->in4.sin_port));
		close(fd);
		return NULL;
	}
	return stream_open(set, fd);
}

static void accept_all(struct streams *set)
{
	int fd;

	while ((fd = accept(set->listen_fd, NULL, NULL)) >= 0)
		stream_open(set, fd);
	if (errno != EAGAIN)
		log_error("cannot accept a TCP connection: %m");
}

/* A broken connection is left for the reading side to notice. */
static void flush(struct stream *stream)
{
	struct pending *first;

	while ((first = STAILQ_FIRST(&stream->queue))) {
		struct iovec iov[4];
		struct msghdr msg = { .msg_iov = iov };
		ssize_t sent, offered = 0;

		msg.msg_iovlen = message_iov(iov, ARRAY_SIZE(iov), &first->header,
					     stream->tx_bytes);
		for (size_t i = 0; i < msg.msg_iovlen; i++)
			offered += iov[i].iov_len;
		sent = sendmsg(stream->fd, &msg, MSG_DONTWAIT | MSG_NOSIGNAL);
		if (sent < 0)
			return;
		stream->tx_bytes += sent;
		if (sent < offered)
			return;
		if (stream->tx_bytes == first->header.length)
			dequeue(stream);
	}
}

int stream_send(struct stream *stream, const struct header *header)
{
	int err = 0;

	pthread_mutex_lock(&stream->tx_lock);
	if (stream->fd < 0) {
		err = ENOTCONN;
	} else {
		struct pending *last = zalloc(1, sizeof(*last));

		last->header = *header;
		STAILQ_INSERT_TAIL(&stream->queue, last, link);
		if (STAILQ_FIRST(&stream->queue) == last)
			flush(stream);
	}
	pthread_mutex_unlock(&stream->tx_lock);
	return err;
}

static int consume(struct streams *set, struct stream *stream, const char *data,
		   int size)
{
	struct header *header = &stream->header;

	while (size) {
		bool in_header = stream->rx_bytes < MIN_LENGTH;
		int goal = in_header ? MIN_LENGTH : header->length;
		int part = MIN(size, goal - stream->rx_bytes);

		if (in_header)
			memcpy((char *)header + stream->rx_bytes, data, part);
		else if (set->verify && is_large(header->length) &&
			 !message_matches(data, part, stream->rx_bytes))
			return EBADMSG;
		stream->rx_bytes += part;
		data += part;
		size -= part;
		if (stream->rx_bytes < MIN_LENGTH)
			break;
		if (header->length < MIN_LENGTH || header->length > MAX_LENGTH)
			return EBADMSG;
		if (stream->rx_bytes == header->length) {
			stream->rx_bytes = 0;
			set->received(set->owner, stream, header);
		}
	}
	return 0;
}

/* Returns 0 once the socket is empty, or the errno that ends the stream. */
static int read_all(struct streams *set, struct stream *stream, bool ending)
{
	char buffer[128 * 1024];
	ssize_t size;
	int err;

	do {
		size = recv(stream->fd, buffer, sizeof(buffer), MSG_DONTWAIT);
		if (size < 0)
			return errno == EAGAIN ? 0 : errno;
		if (!size)
			return ESHUTDOWN;
		err = consume(set, stream, buffer, size);
	} while (!err && (size == sizeof(buffer) || ending));
	return err;
}

static void stream_serve(struct streams *set, struct stream *stream,
			 uint32_t events)
{
	int err = 0;

	if (events & ~EPOLLOUT) {
		pthread_mutex_lock(&stream->rx_lock);
		if (stream->fd >= 0)
			err = read_all(set, stream,
				       events & ~(EPOLLIN | EPOLLOUT));
		if (err)
			stream_close(stream);
		pthread_mutex_unlock(&stream->rx_lock);
	}
	if (err) {
		set->closed(set->owner, stream, err);
	} else if (events & EPOLLOUT) {
		pthread_mutex_lock(&stream->tx_lock);
		flush(stream);
		pthread_mutex_unlock(&stream->tx_lock);
	}
}

bool streams_serve(struct streams *set)
{
	struct epoll_event events[16];
	int count = epoll_wait(set->epoll_fd, events, ARRAY_SIZE(events), -1);

	for (int i = 0; i < count; i++) {
		void *source = events[i].data.ptr;

		if (source == &set->stop_fd)
			return false;
		if (source == &set->listen_fd)
			accept_all(set);
		else
			stream_serve(set, source, events[i].events);
	}
	return true;
}

void streams_interrupt(struct streams *set)
{
	eventfd_write(set->stop_fd, 1);
}

void streams_destroy(struct streams *set)
{
	while (set->all) {
		struct stream *stream = set->all;

		set->all = stream->next;
		stream_close(stream);
		free(stream);
	}
	close(set->listen_fd);
	close(set->stop_fd);
	close(set->epoll_fd);
}

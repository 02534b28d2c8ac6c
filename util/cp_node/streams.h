/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Messages over a set of TCP connections, served by any number of threads. */
#ifndef CP_STREAMS_H
#define CP_STREAMS_H

#include <pthread.h>
#include <stdbool.h>

#include "message.h"

struct stream;

struct streams {
	void (*received)(void *owner, struct stream *stream,
			 struct header *header);
	void (*closed)(void *owner, struct stream *stream, int error);
	void *owner;
	const char *cc;		/* congestion control; empty: the system's */
	bool verify;		/* check the filler of large messages */

	/* Private */
	int epoll_fd, stop_fd, listen_fd;
	pthread_mutex_t lock;	/* guards @all */
	struct stream *all;
};

/* These log what goes wrong. After streams_init(), call streams_destroy(). */
int streams_init(struct streams *set);
int streams_listen(struct streams *set, int family, int port);
struct stream *streams_connect(struct streams *set, const union homa_addr *to,
			       const char *name);

/* Sleeps until there is work, and does it. False after streams_interrupt(). */
bool streams_serve(struct streams *set);
void streams_interrupt(struct streams *set);
void streams_destroy(struct streams *set);

/* Never waits: what the socket cannot take is queued. Returns 0 or an errno. */
int stream_send(struct stream *stream, const struct header *header);

#endif

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The store for kv_client.c. To restart it, start another and then send this one SIGTERM. */
#define _GNU_SOURCE 1
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <homa.h>

#define KEY_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

static struct homa_socket *sock;
static struct homa_msg request;

static void drain(int signo)
{
	homa_drain(sock);
}

static void reply(const char *status, const void *bytes, size_t length)
{
	struct iovec parts[] = { { (void *)status, strlen(status) }, { (void *)bytes, length } };

	if (TEMP_FAILURE_RETRY(homa_reply(sock, &request, parts, 2, 0)))
		homa_refuse(sock, &request);	/* or draining would wait for it */
}

static void get(const char *key)
{
	int fd = open(key, O_RDONLY);
	off_t length = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
	char *value = length < 0 ? NULL : malloc(length + 1);

	if (value && pread(fd, value, length, 0) == length)
		reply("+", value, length);
	else
		reply(errno == ENOENT ? "-no such key" : "-cannot read the value", NULL, 0);
	free(value);
	close(fd);
}

/* The value starts at @offset, in the first piece. Readers get all of it, or the old one. */
static void put(const char *key, size_t offset)
{
	const struct iovec *first = request.iov;
	char draft[] = ".draft.XXXXXX";
	int fd = mkstemp(draft);
	ssize_t written = write(fd, (char *)first->iov_base + offset, first->iov_len - offset);

	written += writev(fd, first + 1, request.iovcnt - 1);
	if (close(fd) || written + offset != request.length || rename(draft, key))
		reply("-cannot store the value", NULL, 0);
	else
		reply("+", NULL, 0);
	unlink(draft);
}

static void serve(void)
{
	char head[67] = "", *key = head + 1;
	size_t copied = homa_copy(&request, 0, head, 66), length = strspn(key, KEY_LETTERS);

	if (!homa_time_left(sock, &request))
		reply("-the caller has gone", NULL, 0);
	else if (length < 1 || length > 64 || key[length])
		reply("-bad key", NULL, 0);
	else if (head[0] == 'G' && copied == 1 + length)
		get(key);
	else if (head[0] == 'P' && copied > 1 + length)
		put(key, 2 + length);
	else
		reply("-bad request", NULL, 0);
}

int main(int argc, char **argv)
{
	struct sockaddr_in6 any = { .sin6_family = AF_INET6 };

	if (argc != 3 || atoi(argv[1]) <= 0 || chdir(argv[2]))
		errx(2, "usage: kv_server PORT DIR, where DIR exists");
	any.sin6_port = htons(atoi(argv[1]));
	sock = homa_open(AF_INET6, 0, 0);	/* bound last, when it is ready for any request */
	if (!sock || homa_take_large(sock, 0) ||
	    setsockopt(homa_fd(sock), SOL_SOCKET, SO_REUSEPORT, &(int){ 1 }, sizeof(int)) ||
	    bind(homa_fd(sock), (struct sockaddr *)&any, sizeof(any)))
		errx(1, "%s", homa_strerror(errno));
	signal(SIGTERM, drain);
	dprintf(STDOUT_FILENO, "ready\n");
	while (!TEMP_FAILURE_RETRY(homa_recv(sock, &request, 0)))
		serve();
	if (errno != ESHUTDOWN)
		errx(1, "%s", homa_strerror(errno));
	return 0;
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: exhibit PORT KIND...
 * Opens sockets of those kinds on one port, for homactl to look at, and prints "ready".
 *   idle      serves, but never reads
 *   draining  has been drained
 *   launcher  has no pool
 *   hidden    is in a new namespace, which only a second thread is in
 *   slow      answers ten requests a second
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <homa.h>

static struct sockaddr_in name = { .sin_family = AF_INET };
static sem_t hidden;

static void share_port(int fd)
{
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, (struct sockaddr *)&name, sizeof(name)))
		err(1, "bind");
}

static struct homa_socket *open_server(void)
{
	struct homa_socket *sock = homa_open(AF_INET, 0, 0);

	if (!sock)
		err(1, "homa_open");
	share_port(homa_fd(sock));
	return sock;
}

static void *hide(void *unused)
{
	if (unshare(CLONE_NEWNET))
		err(1, "unshare");
	open_server();
	sem_post(&hidden);
	pause();
	return NULL;
}

static void serve_slowly(struct homa_socket *sock)
{
	struct homa_msg request = {};

	while (!homa_recv(sock, &request, 0)) {
		usleep(100000);
		homa_reply(sock, &request, request.iov, request.iovcnt, 0);
	}
	err(1, "homa_recv");
}

int main(int argc, char **argv)
{
	struct homa_socket *slow = NULL;
	pthread_t thread;

	if (argc < 3 || sem_init(&hidden, 0, 0))
		errx(2, "usage: exhibit PORT KIND...");
	name.sin_port = htons(atoi(argv[1]));
	for (char **kind = argv + 2; *kind; kind++) {
		if (!strcmp(*kind, "launcher")) {
			share_port(socket(AF_INET, SOCK_DGRAM, IPPROTO_HOMA));
		} else if (!strcmp(*kind, "hidden")) {
			if (pthread_create(&thread, NULL, hide, NULL) || sem_wait(&hidden))
				errx(1, "cannot start a thread");
		} else if (!strcmp(*kind, "draining")) {
			if (homa_drain(open_server()))
				err(1, "homa_drain");
		} else if (!strcmp(*kind, "slow")) {
			slow = open_server();
		} else {
			open_server();
		}
	}
	dprintf(STDOUT_FILENO, "ready\n");
	if (slow)
		serve_slowly(slow);
	return pause();
}

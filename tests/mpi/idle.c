// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Preloaded into programs that spin on libfabric while they share a guest's CPU.
 * After a few looks that find nothing, a thread sleeps until one of its Homa
 * sockets has a message. Its peer can then run, and an answer wakes it at once.
 */
#include <errno.h>
#include <linux/homa.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOOKS	4

static __thread struct pollfd looked_at[LOOKS];
static __thread int looks;

int ioctl(int fd, unsigned long request, ...)
{
	struct homa_exchange_args *exchange;
	va_list arguments;
	long result;

	va_start(arguments, request);
	exchange = va_arg(arguments, void *);
	va_end(arguments);

	result = syscall(SYS_ioctl, fd, request, exchange);
	if (request != HOMAIOCEXCHANGE)
		return result;
	if (result >= 0 || errno != EAGAIN || exchange->num_sends) {
		looks = 0;
		return result;
	}
	looked_at[looks++] = (struct pollfd){ .fd = fd, .events = POLLIN };
	if (looks == LOOKS) {
		looks = 0;
		poll(looked_at, LOOKS, 1);
		errno = EAGAIN;
	}
	return result;
}

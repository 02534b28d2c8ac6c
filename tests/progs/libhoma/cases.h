/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the cases share. Each starts with two sockets that have the least pool. */
#ifndef LIBHOMA_CASES_H
#define LIBHOMA_CASES_H

#include <pthread.h>
#include <homa.h>

#include "../kit/assertions.h"
#include "../kit/pattern.h"
#include "../kit/runner.h"

#define PORT		4000
#define MAX		HOMA_MAX_MESSAGE_LENGTH
#define THREADS		4
#define FOREVER		(-1)
#define BYTES(at, n)	(&(struct iovec){ (void *)pattern(at), n })

#define LARGE		(3 * MAX + 1)
#define LONGEST		(12 * MAX)
#define NOISE(at, n)	(&(struct iovec){ noise(at), n })

#define MS		INT64_C(1000000)
#define SLACK_MS	50	/* by which a wait may run over, on the instruction clock */

/* The ways to make a request are the combinations of these. */
enum { ZERO_COPY = 1, PLACED = 2, LONG = 4, WAYS = 8 };

extern struct homa_socket *client, *server;
extern struct homa_msg request, response;
extern union homa_addr to;

extern const struct test_case large_cases[], lending_cases[], batch_cases[], intake_cases[];
extern const struct test_case ioctl_cases[];
extern const struct test_case deadline_cases[], signal_cases[], drain_cases[], activation_cases[];

/* cases.c */
struct homa_info info(const struct homa_socket *sock);
void expect_bytes(const struct homa_msg *msg, size_t at, size_t length);
void *echo(void *unused);
pthread_t start(void *(*function)(void *), void *argument);
void signal_often(void);

/* helpers.c */
char *noise(size_t at);		/* LONGEST bytes, for @at below MAX */
void expect_noise(const struct homa_msg *msg, size_t at, size_t length);
void expect_placed(const struct homa_msg *msg, const struct iovec *place, size_t at, size_t length);
struct iovec new_buffer(size_t size);
void take_large(size_t limit);	/* on both sockets */
void set_timeout(struct homa_socket *sock, int option, int ms);
void set_send_memory(struct homa_socket *sock, int bytes);
int send_out(struct homa_socket *sock, struct homa_out *out);
uint64_t lend_request(struct homa_socket *sock, size_t at, size_t length, uint64_t cookie);
long mapped_bytes(void);	/* for which the library asked for huge pages */

pid_t fork_dependent(void);	/* the child dies with a case that fails */
int64_t now_ms(void);
struct homa_out request_by(int way, int timeout_ms);
void expect_echo(const struct homa_msg *msg, const struct homa_out *out);
void expect_caller_gone(const struct homa_msg *msg);
int count_down(void *signals);	/* a hook, which cancels when that int reaches 0 */

/* Stalls the response to one request after its first few megabytes. */
void *stall_a_response(void *length);

/* Receives on @sock, while keeping @other's messages moving. Returns 0 or an errno. */
int receive_beside(struct homa_socket *sock, struct homa_msg *msg, struct homa_socket *other);

/* Lets @sock work for a while, during which it must have nothing to report. */
void expect_silence(struct homa_socket *sock);

#endif

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each ioctl once, to show that its layout does not depend on the word size. */
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "../kit/pattern.h"
#include "calls.h"

static void info_and_abort(void)
{
	struct homa_rpc_info rpcs[2];
	struct homa_info info = { .rpc_info = (uintptr_t)rpcs, .rpc_info_length = sizeof(rpcs) };
	uint64_t first = send_request(0), second = send_request(1);
	struct homa_msg failed = {};

	CHECK(!ioctl(homa_fd(client), HOMAIOCINFO, &info));
	CHECK(info.num_rpcs == 2 && rpcs[0].id != rpcs[1].id);
	for (int i = 0; i < 2; i++) {
		CHECK(rpcs[i].id == first || rpcs[i].id == second);
		CHECK(rpcs[i].tx_length == (int)length_of(rpcs[i].id == second));
		CHECK(rpcs[i].peer.in4.sin_port == server_address.sin_port);
	}

	CHECK(!homa_abort(client, second, ECANCELED));
	CHECK(homa_recv(client, &failed, 0) == -1 && errno == ECANCELED && failed.id == second);
}

static void wait_and_release(void)
{
	struct homa_wait_args wait = { .timeout_ns = 1000000 };
	struct homa_release_args release = {};
	struct outgoing out;
	uint64_t before;

	prepare_request(&out, 3);
	out.args.flags = HOMA_SENDMSG_PRIVATE;
	CHECK(sendmsg(homa_fd(client), &out.header, 0) == 0);
	wait.recv.id = out.args.id;
	CHECK(ioctl(homa_fd(client), HOMAIOCWAIT, &wait) == -1 && errno == EAGAIN);

	serve(1);
	wait.recv.id = out.args.id;
	wait.timeout_ns = -1;
	check_response(&wait.recv, ioctl(homa_fd(client), HOMAIOCWAIT, &wait));

	before = pool_free_bytes(client);
	release.num_bpages = wait.recv.num_bpages;
	memcpy(release.bpage_offsets, wait.recv.bpage_offsets, sizeof(release.bpage_offsets));
	CHECK(!ioctl(homa_fd(client), HOMAIOCRELEASE, &release));
	CHECK(pool_free_bytes(client) >= before + HOMA_BPAGE_SIZE);
}

/* Both sockets need a caller for anything to move. */
static struct homa_event next_event(struct homa_socket *sock)
{
	struct homa_event event;
	struct homa_exchange_args args = {
		.flags = HOMA_EXCHANGE_TIMED, .events = (uintptr_t)&event, .timeout_ns = 1000000,
	};

	for (;;) {
		args.num_events = 1;
		if (!ioctl(homa_fd(sock), HOMAIOCEXCHANGE, &args))
			break;
		CHECK_EQ(errno, EAGAIN);
		args.num_events = 1;
		CHECK_ERRNO(ioctl(homa_fd(sock == client ? server : client), HOMAIOCEXCHANGE,
				  &args), EAGAIN);
	}
	CHECK_EQ(event.error, 0);
	return event;
}

static void send_op(struct homa_socket *sock, struct homa_send_op *op)
{
	struct homa_exchange_args args = { .num_sends = 1, .sends = (uintptr_t)op };

	OK(ioctl(homa_fd(sock), HOMAIOCEXCHANGE, &args));
}

static void split(struct iovec parts[2], size_t first, size_t length)
{
	parts[0].iov_base = calloc(1, length);
	CHECK(parts[0].iov_base);
	parts[0].iov_len = first;
	parts[1] = (struct iovec){ (char *)parts[0].iov_base + first, length - first };
}

/* An iovec is all that has two sizes, so each array has a second element to misread. */
static void exchange_and_accept(void)
{
	const size_t length = HOMA_MAX_MESSAGE_LENGTH + 1;
	const uint64_t cookie = 0xfedcba9876543210;
	struct homa_large_args large = {
		.limit = 1ULL << 32, .offer_above = HOMA_MAX_MESSAGE_LENGTH,
	};
	struct iovec data[2], request[2], response[2];
	struct homa_send_op op = {
		.completion_cookie = cookie, .data = (uintptr_t)data, .into = (uintptr_t)response,
		.data_count = 2, .into_count = 2, .flags = HOMA_SEND_ZEROCOPY,
		.peer.in4 = server_address,
	};
	struct homa_accept_args accept = {
		.completion_cookie = ~cookie, .into = (uintptr_t)request, .into_count = 2,
	};
	struct homa_event event;

	split(data, 100000, length);
	split(request, 77, length);
	split(response, 900001, length);
	weave(data[0].iov_base, 0, length, 1);
	OK(setsockopt(homa_fd(server), IPPROTO_HOMA, SO_HOMA_LARGE, &large, sizeof(large)));
	send_op(client, &op);
	event = next_event(server);
	CHECK(event.kind == HOMA_EVENT_OFFER && event.length == length);
	CHECK_EQ(woven_bytes(event.head, 0, HOMA_HEAD_BYTES, 1), HOMA_HEAD_BYTES);
	accept.id = event.id;
	accept.peer = event.peer;
	OK(ioctl(homa_fd(server), HOMAIOCACCEPT, &accept));
	event = next_event(server);
	CHECK(event.kind == HOMA_EVENT_PLACED && event.completion_cookie == ~cookie);

	op = (struct homa_send_op){
		.id = event.id, .data = (uintptr_t)request, .data_count = 2, .peer = event.peer,
	};
	send_op(server, &op);
	event = next_event(client);
	CHECK(event.kind == HOMA_EVENT_PLACED && event.completion_cookie == cookie);
	CHECK_EQ(woven_bytes(response[0].iov_base, 0, length, 1), length);
}

const struct test_case ioctl_tests[] = {
	{ "HOMAIOCINFO and HOMAIOCABORT", info_and_abort },
	{ "HOMAIOCWAIT and HOMAIOCRELEASE", wait_and_release },
	{ "HOMAIOCEXCHANGE, HOMAIOCACCEPT and SO_HOMA_LARGE", exchange_and_accept },
	{}
};

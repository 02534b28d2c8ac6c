// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* One thread both places the tensor and answers the short calls. */
#include "node.h"
#include "tensor.h"

static struct homa_socket *sock;
static struct iovec tensor;

static void prepare(size_t length)
{
	tensor = (struct iovec){ resident_buffer(length), length };
	must(!homa_take_large(sock, length), "limit");
	must(!homa_take_offers(sock, HOMA_MAX_MESSAGE_LENGTH), "offers");
}

static uint64_t count_right_words(void)
{
	const uint64_t *words = tensor.iov_base;
	uint64_t right = 0;

	for (size_t i = 0; i < tensor.iov_len / sizeof(*words); i++)
		right += words[i] == tensor_word(i);
	return right;
}

static void answer(const struct homa_msg *request)
{
	union order order = {};
	struct iovec iov = { &order, sizeof(order) };

	if (request->kind == HOMA_MESSAGE)
		homa_copy(request, 0, &order, sizeof(order));
	if (order.command == PREPARE)
		prepare(order.value);
	if (order.command == VERIFY)
		order.value = count_right_words();
	must(!homa_reply(sock, request, &iov, 1, 0), "reply");
}

void node_serve(void)
{
	struct homa_msg request = {};

	sock = homa_open(AF_INET, node.port, 0);
	must(sock, "open");
	log_line("listening");
	for (;;) {
		must(!homa_recv(sock, &request, 0), "receive");
		if (request.kind == HOMA_OFFER)
			must(!homa_accept(sock, &request, &tensor, 1, 0), "accept");
		else
			answer(&request);
	}
}

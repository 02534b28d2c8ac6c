// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <errno.h>

#include "transfer.h"

#define OFFER_ABOVE	65536

static struct homa_socket *sock;
static union homa_addr peer;
static struct homa_msg msg;

static void must(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, homa_strerror(errno));
}

static void homa_connect(const union homa_addr *server)
{
	peer = *server;
	sock = open_socket(server->sa.sa_family, 0, 0);
}

static char answer_in(const struct homa_msg *response)
{
	char answer;

	if (homa_copy(response, 0, &answer, 1) != 1)
		errx(1, "the reply is empty");
	return answer;
}

static char copying_call(const char *data, size_t length)
{
	must(homa_call(sock, &peer.sa, &(struct iovec){ (void *)data, length }, 1, &msg, -1),
	     "call");
	return answer_in(&msg);
}

static char zerocopy_call(const char *data, size_t length)
{
	struct iovec iov = { (void *)data, length };
	struct homa_out request = { .to = &peer.sa, .iov = &iov, .iovcnt = 1 };

	request.flags = MSG_ZEROCOPY;
	must(homa_invoke(sock, &request, &msg), "call");
	return answer_in(&msg);
}

static void copying_listen(const union homa_addr *address)
{
	sock = open_socket(address->sa.sa_family, addr_port(address), 0);
	must(homa_take_large(sock, 0), "taking large messages");
}

static void placing_listen(const union homa_addr *address)
{
	copying_listen(address);
	must(homa_take_offers(sock, OFFER_ABOVE), "taking offers");
}

static void homa_receive(char *data, size_t length)
{
	must(homa_recv(sock, &msg, 0), "receive");
	if (msg.kind == HOMA_OFFER) {
		must(homa_accept(sock, &msg, &(struct iovec){ data, length }, 1, 0), "accept");
		must(homa_recv(sock, &msg, 0), "receive");
	}
	if (homa_length(&msg) != length)
		errx(1, "a message has %zu bytes, not %zu", homa_length(&msg), length);
	if (msg.kind == HOMA_MESSAGE)
		homa_copy(&msg, 0, data, length);
}

static void homa_answer(char answer)
{
	must(homa_reply(sock, &msg, &(struct iovec){ &answer, 1 }, 1, 0), "reply");
}

const struct method homa_placing = {
	"homa", homa_connect, zerocopy_call, placing_listen, homa_receive, homa_answer
};

const struct method homa_copying = {
	"homa-copy", homa_connect, copying_call, copying_listen, homa_receive, homa_answer
};

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Messages that their receiver will not take, and calls that make no sense. */
#include "large.h"

#define LIMIT	1200000

static void check_request_refused(size_t length, enum way way)
{
	struct buffer *data = blank(length);
	struct homa_send_op op = request_op(duo.to, data, NULL, HOMA_SEND_PRIVATE);
	long refusals = metric("oversize_refusals");

	send_by(&duo.client, &op, way);
	/* A short piecemeal message may have been copied before the refusal came. */
	if (way == PIECEMEAL && length < ENDLESS) {
		struct homa_event event;

		OK(get_event(&duo.client, &op, &event, PATIENCE_MS));
		if (!event.error)
			event = expect_event(&duo.client, &op, 0, EMSGSIZE);
		CHECK_EQ(event.error, EMSGSIZE);
	} else {
		expect_event(&duo.client, &op, 0, EMSGSIZE);
	}
	CHECK(metric("oversize_refusals") > refusals);
	buffer_free(data);
}

TEST_FAMILIES(a_request_over_the_limit_is_refused_at_once)
{
	struct buffer *data = woven(LIMIT, 1), *into;
	struct listener *server;
	struct homa_event offer;
	struct homa_send_op op;

	duo_start(variant);
	OK(set_large(&duo.server, LIMIT, HOMA_MAX_MESSAGE_LENGTH));
	server = listen_to(&duo.server);
	for (int way = 0; way < WAYS; way++)
		check_request_refused(LIMIT + 1, way);
	/* The low half of this length is within the limit. */
	check_request_refused(4 * GIBIBYTE + LIMIT, PIECEMEAL);
	CHECK_IN(metric("packets_sent_DATA"), 4, LIMIT / 9000);
	check_duo_works(server);

	op = request_op(duo.to, data, NULL, 0);
	OK(submit(&duo.client, &op));
	into = hear_and_accept(server, &offer);
	hear(server, HOMA_EVENT_PLACED, 0);
	buffer_check(into, LIMIT, 1);
	OK(abort_rpc(&duo.client, op.id, 0));
	OK(accept_offer(&duo.server, &offer, NULL, 0));
	check_nothing_left();
}

/* Another process may have set the option on a socket that this one inherited. */
TEST(recvmsg_turns_offers_down)
{
	struct homa_send_op op;

	duo_start(AF_INET);
	start_echo(&duo.server);
	op = request_op(duo.to, blank(LEAST_LARGE), NULL, 0);
	OK(submit(&duo.client, &op));
	expect_event(&duo.client, NULL, 0, EMSGSIZE);
	echo(&duo.client, duo.to, 100);
	check_nothing_left();
}

TEST(a_server_that_never_opted_in_sees_nothing)
{
	struct message message;

	duo_start(AF_INET);
	close_endpoint(&duo.server);
	duo.server = open_server(AF_INET, SERVER_PORT);
	for (int way = 0; way < WAYS; way++)
		check_request_refused(LEAST_LARGE, way);
	CHECK_EQ(poll_now(&duo.server) & POLLIN, 0);
	CHECK_ERRNO(receive(&duo.server, &message, 0, MSG_DONTWAIT), EAGAIN);
	start_echo(&duo.server);
	echo(&duo.client, duo.to, 100);
	check_nothing_left();
}

/* Answers the next request, and sees that a lent buffer comes back with an error. */
static void reply_in_vain(size_t length, enum way way, void (*refuse)(void))
{
	struct homa_event event = expect_event(&duo.server, NULL, HOMA_EVENT_POOL, 0);
	struct homa_send_op op = reply_op(&event, blank(length), 0);

	send_by(&duo.server, &op, way);
	if (refuse)
		refuse();
	if (way != WHOLE)
		expect_event(&duo.server, way == PIECEMEAL ? &op : NULL, 0, ANY_ERROR);
}

TEST(a_client_that_never_opted_in_is_told_by_recvmsg)
{
	struct message message;

	duo_start(AF_INET);
	duo.client = open_client(AF_INET);
	for (int way = 0; way < WAYS; way++) {
		u64 id = request(&duo.client, duo.to, 100, 1);

		reply_in_vain(way == PIECEMEAL ? ENDLESS : LEAST_LARGE, way, NULL);
		CHECK_ERRNO(receive(&duo.client, &message, 0, 0), EMSGSIZE);
		CHECK_EQ(message.args.id, id);
	}
	check_nothing_left();
}

TEST(a_response_that_does_not_fit_tells_its_length)
{
	static const size_t lengths[] = { 101, 70000, LIMIT };

	duo_start(AF_INET);
	OK(set_large(&duo.client, LIMIT - 1, HOMA_MAX_MESSAGE_LENGTH));
	for (size_t i = 0; i <= ARRAY_SIZE(lengths); i++) {
		size_t length = i < ARRAY_SIZE(lengths) ? lengths[i] : LIMIT;
		struct buffer *into = i < ARRAY_SIZE(lengths) ? blank(length - 1) : NULL;
		struct homa_send_op op = request_op(duo.to, blank(1), into, 0);

		OK(submit(&duo.client, &op));
		reply_in_vain(length, WHOLE, NULL);
		CHECK_EQ(expect_event(&duo.client, NULL, 0, EMSGSIZE).length, length);
		if (into)
			buffer_check(into, 0, 0);
	}
	check_nothing_left();
}

TEST(an_offered_request_may_be_refused)
{
	struct buffer *data = blank(LIMIT), *cramped = blank(LIMIT - 1);
	struct listener *server;

	duo_start(AF_INET);
	server = listen_to(&duo.server);
	for (int i = 0; i < 2; i++) {
		struct homa_send_op op = request_op(duo.to, data, NULL, HOMA_SEND_ZEROCOPY);
		struct homa_event offer;

		OK(submit(&duo.client, &op));
		offer = hear(server, HOMA_EVENT_OFFER, 0);
		if (i)
			CHECK_ERRNO(accept_offer(&duo.server, &offer, cramped, 0), EMSGSIZE);
		else
			OK(accept_offer(&duo.server, &offer, NULL, 0));
		expect_event(&duo.client, NULL, 0, EMSGSIZE);
		CHECK_ERRNO(accept_offer(&duo.server, &offer, data, 0), ECONNRESET);
	}
	buffer_check(cramped, 0, 0);
	check_duo_works(server);
	check_nothing_left();
}

static void refuse_response(void)
{
	struct homa_event offer = expect_event(&duo.client, NULL, HOMA_EVENT_OFFER, 0);

	OK(accept_offer(&duo.client, &offer, NULL, 0));
}

TEST(an_offered_response_may_be_refused)
{
	struct homa_event event;

	duo_start(AF_INET);
	request(&duo.client, duo.to, 100, 1);
	reply_in_vain(LIMIT, ZEROCOPY, refuse_response);
	check_nothing_left();
	CHECK_ERRNO(get_event(&duo.client, NULL, &event, 0), EAGAIN);
}

TEST(an_offer_whose_client_has_gone_ends_in_an_event)
{
	struct homa_event offer;
	struct homa_send_op op;

	duo_start(AF_INET);
	op = request_op(duo.to, blank(LIMIT), NULL, 0);
	OK(submit(&duo.client, &op));
	offer = expect_event(&duo.server, NULL, HOMA_EVENT_OFFER, 0);
	OK(abort_rpc(&duo.client, op.id, 0));
	CHECK_EQ(expect_event(&duo.server, NULL, 0, ANY_ERROR).id, offer.id);
	CHECK_ERRNO(accept_offer(&duo.server, &offer, blank(LIMIT), 0), ECONNRESET);
	check_nothing_left();
}

TEST(short_messages_are_offered_on_request)
{
	static const size_t lengths[] = { 201, 9000, 200000 };
	struct listener *server;
	struct homa_event event;

	duo_start(AF_INET);
	OK(set_large(&duo.server, HOMA_MAX_MESSAGE_LENGTH, 200));
	server = listen_to(&duo.server);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		struct homa_send_op op = request_op(duo.to, woven(lengths[i], 3), NULL, 0);
		struct buffer *into;

		OK(submit(&duo.client, &op));
		into = hear_and_accept(server, &event);
		CHECK_EQ(woven_bytes(event.head, 0, HOMA_HEAD_BYTES, 3), HOMA_HEAD_BYTES);
		hear(server, HOMA_EVENT_PLACED, 0);
		buffer_check(into, lengths[i], 3);
	}
	check_duo_works(server);
}

TEST(the_option_checks_its_arguments)
{
	const u64 most = HOMA_MAX_MESSAGE_LENGTH;
	struct endpoint end = open_bare(AF_INET);
	struct homa_large_args args = {};
	socklen_t size = sizeof(args);

	CHECK_ERRNO(set_large(&end, most - 1, 0), EINVAL);
	CHECK_ERRNO(set_large(&end, LIMIT, most + 1), EINVAL);
	CHECK_ERRNO(setsockopt(end.fd, IPPROTO_HOMA, SO_HOMA_LARGE, &args, size - 1), EINVAL);
	CHECK_ERRNO(setsockopt(end.fd, IPPROTO_HOMA, SO_HOMA_LARGE, BAD_POINTER, size), EFAULT);
	OK(getsockopt(end.fd, IPPROTO_HOMA, SO_HOMA_LARGE, &args, &size));
	CHECK(args.limit == most && args.offer_above == most);
	OK(set_large(&end, 5 * GIBIBYTE, 5000));
	OK(getsockopt(end.fd, IPPROTO_HOMA, SO_HOMA_LARGE, &args, &size));
	CHECK(args.limit == 5 * GIBIBYTE && args.offer_above == 5000);
}

#define CHECK_OP_FAILS(error, change)					\
	do {								\
		struct homa_send_op op = good;				\
									\
		op.change;						\
		CHECK_ERRNO(submit(&duo.client, &op), error);		\
	} while (0)

TEST(a_bad_send_starts_nothing)
{
	struct iovec unmapped = { BAD_POINTER, 100 }, kernel = { (void *)-4096, 100 };
	struct iovec vast[4];
	struct homa_send_op good;

	duo_start(AF_INET);
	good = request_op(duo.to, blank(LIMIT), blank(100), 0);
	for (size_t i = 0; i < ARRAY_SIZE(vast); i++)
		vast[i] = (struct iovec){ (void *)4096, 1ULL << 46 };
	CHECK_OP_FAILS(EINVAL, flags = 0x80);
	CHECK_OP_FAILS(EINVAL, reserved = 1);
	CHECK_OP_FAILS(EINVAL, id = 2);
	CHECK_OP_FAILS(EINVAL, data_count = 0);
	CHECK_OP_FAILS(EINVAL, data_count = MAX_PARTS + 1);
	CHECK_OP_FAILS(EINVAL, into_count = MAX_PARTS + 1);
	CHECK_OP_FAILS(EAFNOSUPPORT, peer.in4.sin_family = AF_UNIX);
	CHECK_OP_FAILS(EFAULT, data = 8);
	CHECK_OP_FAILS(EFAULT, into = 8);
	CHECK_OP_FAILS(EFAULT, data = (uintptr_t)&unmapped);
	CHECK_OP_FAILS(EFAULT, data = (uintptr_t)&kernel);
	CHECK_OP_FAILS(EFAULT, into = (uintptr_t)&kernel);
	good.flags = HOMA_SEND_ZEROCOPY;
	CHECK_OP_FAILS(EFAULT, data = (uintptr_t)&kernel);
	good.data_count = ARRAY_SIZE(vast);
	CHECK_OP_FAILS(EMSGSIZE, data = (uintptr_t)vast);
	good.data_count = 1;
	set_int(&duo.client, SOL_SOCKET, SO_SNDBUFFORCE, LIMIT / 4);
	CHECK_OP_FAILS(EMSGSIZE, flags = 0);
	CHECK_EQ(metric("packets_sent_DATA"), 0);
	check_nothing_left();
}

static int exchange(struct homa_exchange_args args)
{
	return ioctl(duo.client.fd, HOMAIOCEXCHANGE, &args);
}

TEST(a_bad_exchange_says_how_far_it_got)
{
	struct homa_send_op ops[3];
	struct homa_event event;
	struct homa_exchange_args args = {
		3, 0, 1, 0, (uintptr_t)ops, 0, (uintptr_t)&event,
	};
	u32 never_lent = 0;

	duo_start(AF_INET);
	CHECK_ERRNO(ioctl(duo.client.fd, HOMAIOCEXCHANGE, BAD_POINTER), EFAULT);
	CHECK_ERRNO(exchange((struct homa_exchange_args){ .flags = 2 }), EINVAL);
	CHECK_ERRNO(exchange((struct homa_exchange_args){ .reserved = 1 }), EINVAL);
	CHECK_ERRNO(exchange((struct homa_exchange_args){ .num_sends = 1, .sends = 8 }), EFAULT);
	CHECK_ERRNO(exchange((struct homa_exchange_args){ 0, 1, .releases = 8 }), EFAULT);
	CHECK_ERRNO(exchange((struct homa_exchange_args){
		0, 1, .releases = (uintptr_t)&never_lent }), EINVAL);
	CHECK_ERRNO(get_event(&duo.client, BAD_POINTER, &event, 0), EFAULT);
	CHECK_ERRNO(get_event(&duo.client, &(struct homa_send_op){ 2 }, &event, 0), EINVAL);

	for (int i = 0; i < 3; i++)
		ops[i] = request_op(duo.to, blank(100), NULL, 0);
	ops[1].reserved = 1;
	CHECK_ERRNO(ioctl(duo.client.fd, HOMAIOCEXCHANGE, &args), EINVAL);
	CHECK(args.num_sends == 1 && !args.num_events && ops[0].id && !ops[2].id);
	CHECK_EQ(socket_info(&duo.client).num_rpcs, 1);
}

TEST(a_bad_accept_leaves_the_offer)
{
	struct buffer *data = woven(LEAST_LARGE, 4), *into = blank(LEAST_LARGE);
	struct homa_accept_args args;
	struct homa_event offer;
	struct homa_send_op op;

	duo_start(AF_INET);
	op = request_op(duo.to, data, NULL, 0);
	OK(submit(&duo.client, &op));
	offer = expect_event(&duo.server, NULL, HOMA_EVENT_OFFER, 0);
	CHECK_ERRNO(ioctl(duo.server.fd, HOMAIOCACCEPT, BAD_POINTER), EFAULT);
	args = (struct homa_accept_args){ offer.id, 0, 8, 1, offer.peer };
	CHECK_ERRNO(ioctl(duo.server.fd, HOMAIOCACCEPT, &args), EFAULT);
	args.into = (uintptr_t)into->parts;
	args.into_count = MAX_PARTS + 1;
	CHECK_ERRNO(ioctl(duo.server.fd, HOMAIOCACCEPT, &args), EINVAL);
	args.into_count = 1;
	args.id += 2;
	CHECK_ERRNO(ioctl(duo.server.fd, HOMAIOCACCEPT, &args), ECONNRESET);

	slow_down();
	OK(accept_offer(&duo.server, &offer, into, 0));
	CHECK_ERRNO(accept_offer(&duo.server, &offer, data, 0), EINVAL);
	op = reply_op(&offer, data, 0);
	CHECK_ERRNO(submit(&duo.server, &op), EINVAL);
	speed_up();
	expect_event(&duo.server, NULL, HOMA_EVENT_PLACED, 0);
	buffer_check(into, LEAST_LARGE, 4);
}

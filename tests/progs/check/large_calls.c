// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Calls that must succeed, sent and placed in every way, on a good network and on
 * bad ones. Each must run once, with every byte right. A sender scribbles on its
 * buffer as soon as it may. HOMA_LARGE_BYTES sets the longest message of a fault.
 */
#include "large.h"
#include "network.h"

#define MAX_CALLS	64
#define CALLERS		3

struct leg {
	size_t length;
	enum way way;
	int parts;	/* at either end */
	struct buffer *data, *into;
};

/* Call N has the tags 2N and 2N + 1. No two requests have the same length. */
static struct plan {
	struct leg request, response;
	bool named;	/* the request names its response's buffer */
	bool private;
	atomic_int offers, runs;
	atomic_bool answered;
} plans[MAX_CALLS];

static int planned;
static atomic_int next_plan;
static bool concurrent;
static u64 dice;

static u32 tag_of(const struct plan *plan, const struct leg *leg)
{
	return 2 * (plan - plans) + (leg == &plan->response);
}

static struct plan *plan_for(u64 request_length)
{
	for (int i = 0; i < planned; i++)
		if (plans[i].request.length == request_length)
			return &plans[i];
	FAIL("nobody sent a request of %llu bytes", request_length);
}

static void make_data(const struct plan *plan, struct leg *leg)
{
	leg->data = leg->way == ZEROCOPY && leg->parts == 1 ?
		    buffer_in_file(leg->length) :
		    buffer_create(leg->length, leg->parts, MAP_PRIVATE);
	buffer_weave(leg->data, tag_of(plan, leg));
}

static void free_data(const struct leg *leg)
{
	CHECK(leg->data->file < 0 || !buffer_is_held(leg->data));
	buffer_free(leg->data);
}

/* Some buffers are longer than their message. */
static void make_room(struct leg *leg)
{
	leg->into = buffer_create(leg->length + leg->length % 2 * 5000, leg->parts, MAP_PRIVATE);
}

static void take_offer(const struct endpoint *end, const struct homa_event *offer,
		       const struct plan *plan, struct leg *leg)
{
	CHECK_EQ(offer->length, leg->length);
	CHECK_EQ(woven_bytes(offer->head, 0, HOMA_HEAD_BYTES, tag_of(plan, leg)), HOMA_HEAD_BYTES);
	make_room(leg);
	OK(accept_offer(end, offer, leg->into, plan - plans));
}

static void check_arrival(const struct endpoint *end, const struct homa_event *event,
			  const struct plan *plan, const struct leg *leg)
{
	check_event(event, leg->into ? HOMA_EVENT_PLACED : HOMA_EVENT_POOL, 0);
	CHECK_EQ(event->length, leg->length);
	if (leg->into) {
		CHECK_EQ(event->completion_cookie, plan - plans);
		buffer_check(leg->into, leg->length, tag_of(plan, leg));
		buffer_free(leg->into);
	} else {
		check_pooled(end, event, tag_of(plan, leg));
		OK(release_event(end, event));
	}
}

/* Returns whether the buffer is still lent. Threads cannot each choose SO_SNDBUF. */
static bool send_leg(const struct endpoint *end, struct homa_send_op *op, const struct leg *leg)
{
	if (concurrent) {
		op->flags |= leg->way == ZEROCOPY ? HOMA_SEND_ZEROCOPY :
			     leg->way == PIECEMEAL ? HOMA_SEND_PIECEMEAL : 0;
		OK(submit(end, op));
	} else {
		send_by(end, op, leg->way);
	}
	if (op->flags & HOMA_SEND_ZEROCOPY)
		return true;
	if (op->flags & HOMA_SEND_PIECEMEAL)
		expect_event(end, op, HOMA_EVENT_SENT, 0);
	buffer_set(leg->data, SCRIBBLE);
	return false;
}

static void answer(const struct homa_event *request, struct plan *plan)
{
	struct homa_send_op op;

	if (plan->runs++)
		FAIL("request %td ran twice", plan - plans);
	check_arrival(&duo.server, request, plan, &plan->request);
	make_data(plan, &plan->response);
	op = reply_op(request, plan->response.data, 0);
	op.completion_cookie = plan - plans;
	if (!send_leg(&duo.server, &op, &plan->response))
		plan->answered = true;
}

static void *serve(void *unused)
{
	for (;;) {
		struct homa_event event;
		struct plan *plan;

		OK(get_event(&duo.server, NULL, &event, -1));
		check_event(&event, event.kind, 0);
		if (event.kind == HOMA_EVENT_SENT) {
			CHECK_IN(event.completion_cookie, 0, planned - 1);
			plan = &plans[event.completion_cookie];
			buffer_set(plan->response.data, SCRIBBLE);
			CHECK(!atomic_exchange(&plan->answered, true));
			continue;
		}
		plan = plan_for(event.length);
		if (event.kind != HOMA_EVENT_OFFER)
			answer(&event, plan);
		else if (plan->offers++)
			FAIL("request %td was offered twice", plan - plans);
		else
			take_offer(&duo.server, &event, plan, &plan->request);
	}
	return NULL;
}

static void make_call(struct plan *plan)
{
	struct homa_send_op op, *only = plan->private ? &op : NULL;
	struct homa_event event;

	make_data(plan, &plan->request);
	if (plan->named)
		make_room(&plan->response);
	op = request_op(duo.to, plan->request.data, plan->response.into,
			plan->private ? HOMA_SEND_PRIVATE : 0);
	op.completion_cookie = plan - plans;
	send_leg(&duo.client, &op, &plan->request);
	OK(get_event(&duo.client, only, &event, PATIENCE_MS));
	if (!plan->named && plan->response.length > HOMA_MAX_MESSAGE_LENGTH) {
		check_event(&event, HOMA_EVENT_OFFER, 0);
		take_offer(&duo.client, &event, plan, &plan->response);
		OK(get_event(&duo.client, only, &event, PATIENCE_MS));
	}
	buffer_set(plan->request.data, SCRIBBLE);
	CHECK_EQ(event.id, op.id);
	check_arrival(&duo.client, &event, plan, &plan->response);
	CHECK_EQ(plan->runs, 1);
	WAIT_FOR(plan->answered);
	free_data(&plan->request);
	free_data(&plan->response);
}

static void *make_calls(void *unused)
{
	for (int i; (i = next_plan++) < planned;)
		make_call(&plans[i]);
	next_plan--;
	return NULL;
}

static struct plan *add_plan(struct leg request, struct leg response, bool named, bool private)
{
	CHECK(planned < MAX_CALLS);
	plans[planned] = (struct plan){ request, response, named, private };
	return &plans[planned++];
}

static void check_zerocopy_bytes(void)
{
	long most = 0, least = 0;

	for (int i = 0; i < 2 * planned; i++) {
		const struct leg *leg = i % 2 ? &plans[i / 2].response : &plans[i / 2].request;

		if (leg->way != ZEROCOPY)
			continue;
		most += leg->length;
		least += MAX((long)leg->length - 2 * LEAST_PINNED * leg->parts, 0);
	}
	CHECK_IN(metric("zerocopy_bytes"), least, most);
}

static void run_on_loopback(int callers)
{
	pthread_t threads[CALLERS];

	duo_start(variant % 2 ? AF_INET6 : AF_INET);
	for (int i = 0; i < callers; i++) {
		spawn(serve, NULL);
		threads[i] = spawn(make_calls, NULL);
	}
	for (int i = 0; i < callers; i++)
		pthread_join(threads[i], NULL);
	check_nothing_left();
	check_zerocopy_bytes();
}

static void each_way(void)
{
	enum way way = variant;

	add_plan((struct leg){ LEAST_LARGE, way, 1 }, (struct leg){ LEAST_LARGE, way, 1 },
		 false, false);
	add_plan((struct leg){ 2345678, way, MAX_PARTS }, (struct leg){ 1 << 20, way, 9 },
		 true, true);
	run_on_loopback(1);
}

TEST(short_messages_may_be_lent_and_placed_too)
{
	static const size_t lengths[] = { 1, 127, 9000, 65537, HOMA_MAX_MESSAGE_LENGTH };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		struct leg leg = { lengths[i], ZEROCOPY, 1 + 3 * i };

		add_plan(leg, leg, i % 2 == 0, i % 3 == 0);
	}
	run_on_loopback(1);
}

/* A sender goes at most 16 MiB past what its receiver is known to have. */
TEST(a_message_outgrows_every_window)
{
	add_plan((struct leg){ 18 * MEGABYTE, PIECEMEAL, 2 }, (struct leg){ 100, WHOLE, 1 },
		 false, true);
	run_on_loopback(1);
}

static struct leg random_leg(size_t least, size_t most)
{
	struct leg leg = { least + random_below(&dice, most - least + 1) };

	leg.way = random_below(&dice, WAYS);
	leg.parts = random_below(&dice, 2) ? 1 : 1 + random_below(&dice, 40);
	return leg;
}

static void threads_share_both_sockets(void)
{
	dice = random_start(variant);
	concurrent = true;
	for (int i = 0; i < variant; i++) {
		struct leg large = random_leg(LEAST_LARGE, 1500000), small = random_leg(100, 90000);
		struct plan *plan = add_plan(i % 2 ? large : small, i % 2 ? small : large,
					     random_below(&dice, 2), true);

		plan->request.length = roundup(plan->request.length, MAX_CALLS) + i;
	}
	run_on_loopback(CALLERS);
}

static const struct row {
	const char *name;
	struct faults faults;
} rows[] = {
	{ "all_at_once", { 2, 3, 3, 2 } },
	{ "loss_1", { .loss = 1 } },
	{ "loss_20", { .loss = 20 } },
	{ "duplication", { .duplication = 30 } },
	{ "reordering", { .reordering = 30 } },
	{ "corruption", { .corruption = 10 } },
	{ "drop_grant", { .type = GRANT } },
	{ "drop_resend", { .type = RESEND, .loss = 5 } },
	{ "small_mtu", { .mtu = 1300, .mtu_after = 300 } },
};

static const char *const columns[] = { "ipv4", "ipv6", "udp_ipv4", "udp_ipv6" };

#define ROW_CELLS	(ARRAY_SIZE(columns) * WAYS)

static void start_network(int column)
{
	int family = column % 2 ? AF_INET6 : AF_INET;

	network_start(column >= 2);
	for (int node = SERVER; node >= CLIENT; node--) {
		struct endpoint *end = node == SERVER ? &duo.server : &duo.client;

		host_enter(&hosts[node]);
		set_sysctl("timeout_ticks", 2 * PATIENCE_MS);
		*end = node == SERVER ? open_server(family, SERVER_PORT) : open_client(family);
		take_large(end);
	}
	duo.to = address_of(family, SERVER, SERVER_PORT);
	spawn(serve, NULL);
}

static void run_cell(void)
{
	size_t most = env_number("HOMA_LARGE_BYTES", 1050000);
	struct leg small = { 100, WHOLE, 1 }, request, response;

	dice = random_start(variant);
	request = random_leg(LEAST_LARGE, most);
	response = random_leg(LEAST_LARGE, most);
	request.way = variant % WAYS;
	response.way = (variant + 1) % WAYS;
	start_network(variant % ARRAY_SIZE(columns));
	network_set(rows[variant / ROW_CELLS].faults);
	add_plan(request, response, random_below(&dice, 2), random_below(&dice, 2));
	make_calls(NULL);
	CHECK(network_hits());
	network_set((struct faults){});
	network_settle();

	network_replay();
	/* This flushes out any repeat. */
	add_plan(small, small, false, false);
	make_calls(NULL);
	for (int node = CLIENT; node <= SERVER; node++) {
		host_enter(&hosts[node]);
		check_nothing_left();
	}
}

/* The first four cells have every column, and every way in each direction. */
static __constructor void add_cases(void)
{
	char name[64];

	for (int way = 0; way < WAYS; way++) {
		snprintf(name, sizeof(name), "calls_sent_%s", way_names[way]);
		add_case(SUITE, name, each_way, way, SHARED);
	}
	add_case(SUITE, "threads_share_both_sockets", threads_share_both_sockets, 6, SHARED);
	add_case(LONG_SUITE, "threads_share_both_sockets_at_length", threads_share_both_sockets,
		 MAX_CALLS - 1, SHARED);
	for (size_t i = 0; i < ARRAY_SIZE(rows) * ROW_CELLS; i++) {
		snprintf(name, sizeof(name), "%s_%s_%s", rows[i / ROW_CELLS].name,
			 columns[i % ARRAY_SIZE(columns)], way_names[i % WAYS]);
		add_case(i < ARRAY_SIZE(columns) ? SUITE : LONG_SUITE, name, run_cell, i, SHARED);
	}
}

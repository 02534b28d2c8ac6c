// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "arrivals.h"
#include "base.h"
#include "caller.h"
#include "endpoint.h"

#define MAX_SLOTS	(UINT16_MAX + 1)	/* as many as there are tags */
#define KEPT_SAMPLES	500000	/* in a run that has no end */
#define BACKED_UP_BYTES	100000
#define QUICK_COPY	16384
#define DRAIN_PATIENCE	(30 * NS_PER_SEC)

/* A way to a server: one TCP connection of its pool, or Homa. */
struct channel {
	struct stream *stream;
	int64_t unanswered;	/* bytes */
};

/* An outstanding RPC, whose tag is the slot's index. */
struct slot {
	struct sample sample;
	struct header header;		/* a large request is sent from here */
	struct channel *channel;	/* NULL: the slot is free */
	struct slot *next_free;
};

/*
 * A sending thread. In an open loop there are two, which walk the same
 * arrivals and share them by length, so that a short request never waits for
 * a long one to be copied into the kernel.
 */
struct lane {
	struct caller *caller;
	int above, up_to;
	pthread_t thread;
};

struct caller {
	const struct options *options;
	const struct targets *targets;
	int port;
	int64_t epoch;
	struct arrivals arrivals;
	struct endpoint endpoint;
	struct lane lanes[2];
	int lane_count;
	pthread_t *receivers;

	pthread_mutex_t lock;		/* guards the rest */
	pthread_cond_t progress;	/* an RPC or a lane has ended */
	pthread_cond_t stop;
	bool stopping;
	int busy_lanes;
	int64_t last_event;
	struct channel *channels;	/* --pool of them for each target */
	struct slot *slots, *free_slots;
	int slots_used, slot_limit;
	struct caller_stats stats;
	int last_error;
	struct samples samples;
	uint64_t cursors[READERS];
};

static int64_t elapsed(const struct caller *c)
{
	return now_ns() - c->epoch;
}

/* Returns true at @time, and false if signalled sooner. */
static bool wait_until(struct caller *c, pthread_cond_t *cond, int64_t time)
{
	struct timespec until = to_timespec(c->epoch + time);

	return pthread_cond_clockwait(cond, &c->lock, CLOCK_MONOTONIC, &until);
}

static void log_failure(struct caller *c, const struct sample *sample)
{
	const char *server = c->targets->items[sample->server].name;
	int err = sample->error;

	if (err == c->last_error && !log_verbose)
		return;
	c->last_error = err;
	if (c->options->tcp)
		log_error("TCP RPC to %s failed: %s", server,
			  err == ESHUTDOWN ? "the server closed the connection" :
					     strerror(err));
	else
		log_error("Homa RPC %s, to %s: %s",
			  err == ETIMEDOUT ? "timed out" : "failed", server,
			  homa_strerror(err));
}

static void finish_locked(struct caller *c, struct slot *slot, int64_t time,
			  int response, int error)
{
	struct sample *sample = &slot->sample;

	sample->done = time;
	sample->response = response;
	sample->error = error;
	if (error)
		log_failure(c, sample);
	if (sample->due >= 0)
		samples_add(&c->samples, sample);
	c->last_event = time;

	slot->channel->unanswered -= sample->request;
	slot->channel = NULL;
	slot->next_free = c->free_slots;
	c->free_slots = slot;
	/* Someone may be waiting for a free slot, or for all of them. */
	if (c->stats.outstanding-- == (uint64_t)c->slot_limit ||
	    (!c->stats.outstanding && (c->options->burst || !c->busy_lanes)))
		pthread_cond_broadcast(&c->progress);
}

static void finish(struct caller *c, int tag, int response, int error)
{
	int64_t time = elapsed(c);
	int expected = c->options->reply_bytes;
	bool mismatch = !error && expected && response != expected;

	if (mismatch)
		error = EMSGSIZE;
	pthread_mutex_lock(&c->lock);
	if (mismatch && c->last_error != error)
		log_error("--reply-bytes must be the same at the server");
	if (tag < c->slots_used && c->slots[tag].channel)
		finish_locked(c, &c->slots[tag], time, response, error);
	else if (!error)
		log_error("a response has the unknown tag %d", tag);
	pthread_mutex_unlock(&c->lock);
}

/* Fails the RPCs on @stream, or all of them if it is NULL. */
static void fail_outstanding(struct caller *c, const struct stream *stream,
			     int error)
{
	int64_t time = elapsed(c);

	pthread_mutex_lock(&c->lock);
	for (int i = 0; i < c->slots_used; i++) {
		struct slot *slot = &c->slots[i];

		if (slot->channel &&
		    (!stream || slot->channel->stream == stream))
			finish_locked(c, slot, time, 0, error);
	}
	pthread_mutex_unlock(&c->lock);
}

static void tcp_response(void *owner, struct stream *stream,
			 struct header *header)
{
	finish(owner, header->tag, header->length, 0);
}

static void tcp_closed(void *owner, struct stream *stream, int error)
{
	fail_outstanding(owner, stream, error);
}

/* Sleeps until something arrives. Returns false once interrupted. */
static bool receive(struct caller *c, struct homa_msg *msg)
{
	struct header header;
	int err;

	if (c->options->tcp)
		return streams_serve(&c->endpoint.streams);
	err = endpoint_recv_homa(&c->endpoint, msg, &header);
	if (err < 0)
		return false;
	finish(c, msg->cookie, err ? 0 : msg->length, err);
	return true;
}

static void *run_receiver(void *arg)
{
	struct homa_msg msg = {};

	while (receive(arg, &msg))
		;
	return NULL;
}

/* The first idle connection, which stays warm, or else the least loaded. */
static struct channel *choose_channel(struct caller *c, int server)
{
	struct channel *pool = c->channels + (size_t)server * c->options->pool;
	struct channel *best = pool;

	for (int i = 1; i < c->options->pool && best->unanswered; i++)
		if (pool[i].unanswered < best->unanswered)
			best = &pool[i];
	return best;
}

static struct slot *take_slot(struct caller *c, const struct arrival *request)
{
	struct slot *slot = c->free_slots;

	if (slot)
		c->free_slots = slot->next_free;
	else
		slot = &c->slots[c->slots_used++];
	slot->sample = (struct sample){
		.due = request->due,
		.sent = elapsed(c),
		.request = request->length,
		.server = request->server,
	};
	c->last_event = slot->sample.sent;
	slot->channel = choose_channel(c, request->server);
	c->stats.outstanding++;
	c->stats.sends++;
	c->stats.backed_up += slot->channel->unanswered > BACKED_UP_BYTES;
	slot->channel->unanswered += request->length;
	return slot;
}

static int transmit(struct caller *c, const struct arrival *request, int tag,
		    struct stream *stream)
{
	const struct target *target = &c->targets->items[request->server];
	struct header header = {
		.length = request->length,
		.client_port = c->port,
		.client_node = c->options->id,
		.server_port = target->port_index,
		.server_node = target->node,
		.tag = tag,
		.flags = c->options->one_way ? HEADER_ONE_WAY : 0,
	};

	if (stream)
		return stream_send(stream, &header);
	c->slots[tag].header = header;
	return endpoint_send_homa(&c->endpoint, &target->addr, &c->slots[tag].header);
}

/* Returns false if the caller is stopped before @time. */
static bool await_time(struct caller *c, int64_t time)
{
	while (!c->stopping && elapsed(c) < time)
		wait_until(c, &c->stop, time);
	return !c->stopping;
}

/* Likewise, before no more than @limit RPCs are outstanding. */
static bool await_responses(struct caller *c, uint64_t limit,
			    struct homa_msg *msg)
{
	while (!c->stopping && c->stats.outstanding > limit) {
		bool open;

		if (c->options->port_receivers) {
			pthread_cond_wait(&c->progress, &c->lock);
			continue;
		}
		pthread_mutex_unlock(&c->lock);
		open = receive(c, msg);
		pthread_mutex_lock(&c->lock);
		c->stopping |= !open;
	}
	return !c->stopping;
}

/* The lock is held on entry and return, but not while sending. */
static void issue(struct caller *c, const struct arrival *request)
{
	struct slot *slot = take_slot(c, request);
	struct stream *stream = slot->channel->stream;
	int tag = slot - c->slots, err;

	pthread_mutex_unlock(&c->lock);
	err = transmit(c, request, tag, stream);
	pthread_mutex_lock(&c->lock);
	/* A connection that closed meanwhile has failed the RPC already. */
	if (!err || !c->slots[tag].channel || c->stopping)
		return;
	finish_locked(c, slot, elapsed(c), 0, err);
	/* Back to back, failures that cost no time would become a spin. */
	if (!c->options->gbps)
		await_time(c, elapsed(c) + NS_PER_SEC / 100);
}

static void send_open_loop(const struct lane *lane, struct homa_msg *msg)
{
	struct caller *c = lane->caller;
	struct arrivals arrivals = c->arrivals;
	struct arrival request;

	while (arrivals_next(&arrivals, &request)) {
		if (request.length <= lane->above ||
		    request.length > lane->up_to)
			continue;
		if (!await_time(c, request.due) ||
		    !await_responses(c, c->slot_limit - 1, msg))
			return;
		issue(c, &request);
		if (!c->options->port_receivers)
			await_responses(c, 0, msg);
	}
}

/* A request, or a whole burst, is due as soon as there is room for it. */
static void send_closed_loop(struct caller *c, struct homa_msg *msg)
{
	const struct options *o = c->options;
	int batch = MAX(o->burst, 1);
	struct arrival request;

	await_time(c, -o->warmup * NS_PER_SEC);
	while (await_responses(c, c->slot_limit - batch, msg)) {
		int64_t due = elapsed(c);

		if (o->duration && due >= o->duration * NS_PER_SEC)
			return;
		for (int i = 0; i < batch && !c->stopping; i++) {
			if (!arrivals_next(&c->arrivals, &request))
				return;
			request.due = due;
			issue(c, &request);
		}
		/* The warm-up does not use up --count or --unloaded. */
		if (due < 0)
			c->arrivals.index = 0;
	}
}

static void *run_lane(void *arg)
{
	const struct lane *lane = arg;
	struct caller *c = lane->caller;
	struct homa_msg msg = {};

	prctl(PR_SET_TIMERSLACK, 1);
	if (lane->above)
		thread_give_way();

	pthread_mutex_lock(&c->lock);
	if (c->options->gbps)
		send_open_loop(lane, &msg);
	else
		send_closed_loop(c, &msg);
	if (!c->options->port_receivers)
		await_responses(c, 0, &msg);
	c->busy_lanes--;
	pthread_cond_broadcast(&c->progress);
	pthread_mutex_unlock(&c->lock);
	return NULL;
}

static int connect_all(struct caller *c)
{
	int pool = c->options->pool;

	for (int i = 0; i < c->targets->count * pool; i++) {
		const struct target *target = &c->targets->items[i / pool];

		c->channels[i].stream = streams_connect(&c->endpoint.streams,
							&target->addr,
							target->name);
		if (!c->channels[i].stream)
			return -1;
	}
	return 0;
}

static int slot_limit(const struct options *o)
{
	if (o->burst)
		return o->burst;
	if (o->unloaded)
		return 1;
	return MIN(MAX(o->client_max / o->ports, 1), MAX_SLOTS);
}

struct caller *caller_open(const struct options *o,
			   const struct targets *targets, int port)
{
	struct caller *c = zalloc(1, sizeof(*c));

	c->endpoint.streams.received = tcp_response;
	c->endpoint.streams.closed = tcp_closed;
	c->endpoint.streams.owner = c;
	if (endpoint_open(&c->endpoint, o, targets->family, 0)) {
		free(c);
		return NULL;
	}
	c->options = o;
	c->targets = targets;
	c->port = port;
	pthread_mutex_init(&c->lock, NULL);
	pthread_cond_init(&c->progress, NULL);
	pthread_cond_init(&c->stop, NULL);
	c->slot_limit = slot_limit(o);
	c->slots = zalloc(c->slot_limit, sizeof(*c->slots));
	c->channels = zalloc((size_t)targets->count * o->pool,
			     sizeof(*c->channels));
	c->samples.limit = options_run_ends(o) ? 0 : KEPT_SAMPLES;
	arrivals_init(&c->arrivals, o, port, targets->count);
	if (o->tcp && connect_all(c)) {
		caller_close(c);
		return NULL;
	}
	return c;
}

void caller_start(struct caller *c, int64_t epoch)
{
	const struct options *o = c->options;
	bool split = o->gbps && o->port_receivers && c->slot_limit > 1;

	c->epoch = epoch;
	c->receivers = zalloc(o->port_receivers, sizeof(*c->receivers));
	for (int i = 0; i < o->port_receivers; i++)
		c->receivers[i] = thread_start(run_receiver, c);

	c->lanes[0] = (struct lane){
		.caller = c, .up_to = split ? QUICK_COPY : MAX_LENGTH
	};
	c->lanes[1] = (struct lane){
		.caller = c, .above = QUICK_COPY, .up_to = MAX_LENGTH
	};
	c->lane_count = split ? 2 : 1;
	c->busy_lanes = c->lane_count;
	for (int i = 0; i < c->lane_count; i++)
		c->lanes[i].thread = thread_start(run_lane, &c->lanes[i]);
}

void caller_stop_sending(struct caller *c)
{
	pthread_mutex_lock(&c->lock);
	c->stopping = true;
	pthread_cond_broadcast(&c->stop);
	pthread_cond_broadcast(&c->progress);
	pthread_mutex_unlock(&c->lock);
}

static void join_threads(struct caller *c)
{
	caller_stop_sending(c);
	endpoint_interrupt(&c->endpoint);
	while (c->lane_count)
		pthread_join(c->lanes[--c->lane_count].thread, NULL);
	for (int i = 0; c->receivers && i < c->options->port_receivers; i++)
		pthread_join(c->receivers[i], NULL);
	free(c->receivers);
	c->receivers = NULL;
}

/* A large RPC also gets the time that it needs at 80 Mbit/s. */
static int64_t drain_patience(const struct options *o)
{
	int longest = MAX(workload_length(&o->workload, 1), o->reply_bytes);

	return DRAIN_PATIENCE + (is_large(longest) ? 200LL * longest : 0);
}

void caller_drain(struct caller *c)
{
	pthread_mutex_lock(&c->lock);
	while (c->busy_lanes || c->stats.outstanding) {
		int64_t now = elapsed(c);

		if (c->stats.outstanding &&
		    now - c->last_event > drain_patience(c->options))
			break;
		wait_until(c, &c->progress, now + NS_PER_SEC);
	}
	pthread_mutex_unlock(&c->lock);
	join_threads(c);
	fail_outstanding(c, NULL, ETIMEDOUT);
}

void caller_close(struct caller *c)
{
	join_threads(c);
	endpoint_close(&c->endpoint);
	free(c->samples.items);
	free(c->channels);
	free(c->slots);
	free(c);
}

void caller_take_samples(struct caller *c, enum reader use,
			 struct samples *to)
{
	pthread_mutex_lock(&c->lock);
	samples_take(to, &c->samples, &c->cursors[use]);
	pthread_mutex_unlock(&c->lock);
}

void caller_add_stats(struct caller *c, struct caller_stats *total)
{
	pthread_mutex_lock(&c->lock);
	total->outstanding += c->stats.outstanding;
	total->sends += c->stats.sends;
	total->backed_up += c->stats.backed_up;
	c->stats.sends = 0;
	c->stats.backed_up = 0;
	pthread_mutex_unlock(&c->lock);
}

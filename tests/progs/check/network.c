// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "network.h"

#define ROUTER		99
#define FIRST_FEW	3
#define MAX_DELAYED	256
#define MAX_RECORDED	1024
#define REORDER_MS	20
#define DUPLICATE_MS	300
#define IDLE_MS		100

struct host hosts[TWIN + 1];

/* The lock guards the hosts too. */
static struct {
	pthread_mutex_t lock;
	struct faults faults;
	enum device device;
	bool udp, twinned;
	u64 random[TWIN + 1];
	long passed;
	atomic_long hits;
	int num_delayed, num_recorded;
	struct delayed {
		long due_ms;
		int to;
		struct frame frame;
	} delayed[MAX_DELAYED];
	struct frame recorded[MAX_RECORDED];
} net;

static bool strikes(u64 *random, int percent)
{
	bool hit = (int)random_below(random, 100) < percent;

	net.hits += hit;
	return hit;
}

static void deliver(int to, const struct frame *frame, long delay_ms)
{
	long due_ms = now_ms() + delay_ms;

	if (delay_ms && net.num_delayed < MAX_DELAYED)
		net.delayed[net.num_delayed++] = (struct delayed){ due_ms, to, *frame };
	else
		frame_write(&hosts[to], frame);
}

/* Returns the time until the next is due. */
static int deliver_delayed(void)
{
	long now = now_ms(), wait = IDLE_MS;

	for (int i = net.num_delayed - 1; i >= 0; i--) {
		struct delayed *delayed = &net.delayed[i];

		if (delayed->due_ms > now) {
			wait = MIN(wait, delayed->due_ms - now);
			continue;
		}
		deliver(delayed->to, &delayed->frame, 0);
		*delayed = net.delayed[--net.num_delayed];
	}
	return wait;
}

static bool too_big(int from, const struct frame *frame)
{
	int mtu = net.faults.mtu;
	struct frame error;

	if (!mtu || net.passed < net.faults.mtu_after || frame->size <= mtu)
		return false;
	if (frame->bytes[0] >> 4 == 4)
		error = frame_icmp(frame, ROUTER, ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED, mtu);
	else
		error = frame_icmp(frame, ROUTER, ICMP6_PACKET_TOO_BIG, 0, mtu);
	deliver(from, &error, 0);
	net.hits++;
	return true;
}

/* Beside a type that is dropped, loss only serves to make that type appear. */
static bool lost(int from, int type, u64 *random)
{
	const struct faults *faults = &net.faults;

	if (faults->mute == from)
		return strikes(random, 100);
	if (!faults->type)
		return strikes(random, faults->loss);
	if (faults->type == type)
		return strikes(random, net.hits < FIRST_FEW ? 100 : 50);
	return (int)random_below(random, 100) < faults->loss;
}

static void forward(int from, struct frame *frame)
{
	int to = from == CLIENT ? SERVER : CLIENT, type = 0;
	u64 *random = &net.random[from];
	struct packet packet;

	if (frame_destination(frame) != to)
		return;
	if (packet_parse(&packet, frame)) {
		CHECK_EQ(packet.udp, net.udp);
		type = packet.h.type;
	}
	if (type == DATA && from == CLIENT)
		net.recorded[net.num_recorded++ % MAX_RECORDED] = *frame;
	if (too_big(from, frame) || lost(from, type, random))
		return;
	net.passed++;
	if (net.twinned && to == SERVER)
		deliver(TWIN, frame, 0);
	if (strikes(random, net.faults.duplication))
		deliver(to, frame, random_below(random, 2) * random_below(random, DUPLICATE_MS));
	if (strikes(random, net.faults.corruption)) {
		/* Headers are small, but the more dangerous to corrupt. */
		int span = random_below(random, 2) ? frame->size : MIN(frame->size, 100);

		frame->bytes[random_below(random, span)] ^= 1 << random_below(random, 8);
	}
	if (strikes(random, net.faults.reordering))
		deliver(to, frame, 1 + random_below(random, REORDER_MS));
	else
		deliver(to, frame, 0);
}

static void *run(void *unused)
{
	for (;;) {
		struct pollfd fds[TWIN + 1] = { [0] = { -1 }, [TWIN] = { -1 } };
		struct frame frame;
		bool busy = false;
		int wait;

		pthread_mutex_lock(&net.lock);
		for (int node = CLIENT; node <= (net.twinned ? TWIN : SERVER); node++) {
			fds[node] = (struct pollfd){ hosts[node].wire, POLLIN };
			for (int i = 0; i < 8 && frame_read(&hosts[node], &frame, 0); i++) {
				forward(node, &frame);
				busy = true;
			}
		}
		wait = deliver_delayed();
		pthread_mutex_unlock(&net.lock);
		if (!busy)
			poll(fds, ARRAY_SIZE(fds), wait);
	}
	return NULL;
}

static struct host boot(int node)
{
	struct host host = host_create_on(node, net.device);

	if (net.udp)
		set_sysctl("udp_port", UDP_PORT);
	return host;
}

void network_start_on(enum device device, bool udp)
{
	pthread_mutex_init(&net.lock, NULL);
	net.device = device;
	net.udp = udp;
	for (int node = SERVER; node >= CLIENT; node--) {
		net.random[node] = random_start(variant * 16 + node);
		hosts[node] = boot(node);
	}
	spawn(run, NULL);
}

void network_start(bool udp)
{
	network_start_on(TUN, udp);
}

void network_set(struct faults faults)
{
	pthread_mutex_lock(&net.lock);
	net.faults = faults;
	net.hits = 0;
	net.passed = 0;
	pthread_mutex_unlock(&net.lock);
}

long network_hits(void)
{
	return net.hits;
}

struct host network_move(int node, struct host host)
{
	struct host before;

	pthread_mutex_lock(&net.lock);
	before = hosts[node];
	hosts[node] = host;
	pthread_mutex_unlock(&net.lock);
	return before;
}

void network_reboot(int node)
{
	struct host before = network_move(node, boot(node));

	host_destroy(&before);
}

void network_twin(struct host host)
{
	pthread_mutex_lock(&net.lock);
	hosts[TWIN] = host;
	net.twinned = true;
	pthread_mutex_unlock(&net.lock);
}

void network_replay(void)
{
	pthread_mutex_lock(&net.lock);
	for (int i = 0; i < MIN(net.num_recorded, MAX_RECORDED); i++)
		deliver(SERVER, &net.recorded[i], 0);
	pthread_mutex_unlock(&net.lock);
}

void network_settle(void)
{
	for (int node = SERVER; node >= CLIENT; node--) {
		host_enter(&hosts[node]);
		WAIT_FOR(!live_rpcs());
	}
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Tests of the provider on a simulated Homa. */
#include <sys/param.h>

#include "sim.h"

#define LONG	(3 * PULL_MAX)
#define PEERS	40

static struct node a, b;
static char space[PATTERN_MAX];

/* Each is address 0 to the other. */
static void open_pair(unsigned int new_seed, size_t send_memory)
{
	sim_reset(new_seed);
	if (send_memory)
		sim.send_memory = send_memory;
	node_open(&a, "127.0.0.1", "1", 0);
	node_open(&b, "127.0.0.1", "2", 0);
	node_meet(&a, &b);
	node_meet(&b, &a);
}

static void close_pair(void)
{
	node_close(&a);
	if (b.ep)
		node_close(&b);
}

/* Lets both work for some simulated seconds, and takes no completion. */
static void settle(void)
{
	for (int i = 0; i < 100; i++) {
		sim.now_ms += 50;
		fi_cq_read(a.cq, NULL, 0);
		if (b.ep)
			fi_cq_read(b.cq, NULL, 0);
	}
}

/* An operation's tag is its context too, and chooses its bytes. */
static void send_tag(struct node *node, uintptr_t tag, size_t length)
{
	CHECK_EQ(fi_tsend(node->ep, pattern(tag), length, NULL, 0, tag,
			  (void *)tag), 0);
}

static void receive_tag(struct node *node, uintptr_t tag)
{
	CHECK_EQ(fi_trecv(node->ep, space, sizeof(space), NULL, FI_ADDR_UNSPEC,
			  tag, 0, (void *)tag), 0);
}

static void expect_completion(struct node *node, uintptr_t tag, int error)
{
	struct fi_cq_err_entry entry;

	CHECK(node_read(node, &entry, 0));
	CHECK_EQ((uintptr_t)entry.op_context, tag);
	CHECK_EQ(entry.err, error);
	if (!error && (entry.flags & FI_RECV))
		CHECK(!memcmp(space, pattern(tag), entry.len));
}

static void expect_nothing(struct node *node)
{
	struct fi_cq_err_entry entry;

	CHECK(!node_read(node, &entry, 0));
}

static void exchange(uintptr_t tag, size_t length)
{
	send_tag(&a, tag, length);
	receive_tag(&b, tag);
	settle();
	expect_completion(&a, tag, 0);
	expect_completion(&b, tag, 0);
}

static void payload_waits_at_sender(void)
{
	open_pair(1, 0);
	send_tag(&a, 1, PATTERN_MAX);
	settle();
	expect_nothing(&a);
	CHECK(sim.peak_bytes_in_flight < 1000);
	receive_tag(&b, 1);
	settle();
	expect_completion(&a, 1, 0);
	expect_completion(&b, 1, 0);
	CHECK_EQ(sim.pulled_bytes, PATTERN_MAX);
	CHECK(sim.peak_bytes_in_flight > 2 * PULL_MAX);
	CHECK(sim.peak_bytes_in_flight < 5 * PULL_MAX);
	close_pair();
}

static void short_overtakes_long(void)
{
	size_t pulled;

	open_pair(1, 0);
	sim.hold_payload = true;
	send_tag(&a, 1, PATTERN_MAX);
	receive_tag(&b, 1);
	settle();
	exchange(2, EAGER_MAX);

	/* Even one that must be pulled does not queue behind the long one. */
	pulled = sim.pulled_bytes;
	send_tag(&a, 3, EAGER_MAX + 1);
	receive_tag(&b, 3);
	settle();
	CHECK_EQ(sim.pulled_bytes - pulled, EAGER_MAX + 1);
	close_pair();
}

static void sleepers_stop_nobody(void)
{
	static struct node sleepers[PEERS];

	open_pair(1, 0);
	for (int i = 0; i < PEERS; i++) {
		node_open(&sleepers[i], "127.0.0.1", NULL, 0);
		node_meet(&sleepers[i], &b);
		send_tag(&sleepers[i], 100 + i, PATTERN_MAX);
		receive_tag(&b, 100 + i);
	}
	CHECK_EQ(node_meet(&a, &sleepers[0]), 1);
	for (int i = 0; i < 2000; i++)
		CHECK_EQ(fi_send(a.ep, space, EAGER_MAX, NULL, 1, NULL), 0);
	settle();
	exchange(1, LONG);
	exchange(2, 10);

	/* When they all wake, what was asked of them fits in the pool. */
	sim.peak_bytes_in_flight = 0;
	for (int i = 0; i < PEERS; i++)
		fi_cq_read(sleepers[i].cq, NULL, 0);
	CHECK(sim.peak_bytes_in_flight < 24 << 20);
	for (int i = 0; i < PEERS; i++)
		node_close(&sleepers[i]);
	close_pair();
}

static void floods_do_not_deadlock(void)
{
	struct fi_cq_err_entry entry;
	int left = 2000;

	open_pair(1, 1 << 20);
	for (int i = 0; i < left / 2; i++) {
		send_tag(&a, 1, EAGER_MAX);
		send_tag(&b, 1, EAGER_MAX);
	}
	for (int i = 0; left; i++) {
		CHECK(i < 100000);
		left -= node_read(i % 2 ? &a : &b, &entry, 0);
		CHECK_EQ(entry.err, 0);
	}
	close_pair();
}

static void dead_receiver(void)
{
	open_pair(1, 0);
	send_tag(&a, 1, LONG);
	settle();
	node_close(&b);
	settle();
	expect_completion(&a, 1, FI_ENOTCONN);
	send_tag(&a, 2, 10);
	expect_completion(&a, 2, FI_ENOTCONN);
	CHECK_EQ(fi_inject(a.ep, space, 10, 0), 0);
	expect_completion(&a, 0, FI_ENOTCONN);
	close_pair();
}

static void dead_sender(void)
{
	open_pair(1, 0);
	sim.hold_payload = true;
	send_tag(&b, 1, PATTERN_MAX);
	send_tag(&b, 2, LONG);
	send_tag(&b, 3, 10);
	receive_tag(&a, 1);
	settle();
	node_close(&b);
	sim.hold_payload = false;
	settle();
	expect_completion(&a, 1, FI_ENOTCONN);
	receive_tag(&a, 2);
	expect_completion(&a, 2, FI_ENOTCONN);
	receive_tag(&a, 3);
	expect_completion(&a, 3, 0);
	close_pair();
}

static void restart_b(void)
{
	node_close(&b);
	node_open(&b, "127.0.0.1", "2", 0);
	node_meet(&b, &a);
}

static void restarted_peer(void)
{
	open_pair(1, 0);
	exchange(1, 10);
	restart_b();
	send_tag(&a, 2, 10);
	settle();
	expect_completion(&a, 2, FI_ECONNRESET);
	exchange(3, LONG);

	for (int i = 4; i < 6; i++) {
		send_tag(&b, i, 10);
		receive_tag(&a, i);
		settle();
		expect_completion(&a, i, 0);
		restart_b();
	}
	close_pair();
}

static void next_version(bool request, char *bytes, size_t *length)
{
	if (request)
		bytes[0]++;
}

static void other_version(void)
{
	open_pair(1, 0);
	sim.mangle = next_version;
	receive_tag(&b, 1);
	send_tag(&a, 1, 10);
	settle();
	expect_completion(&a, 1, EPROTO);
	expect_nothing(&b);
	close_pair();
}

static void compare_with_version_1(bool request, char *bytes, size_t *length)
{
	static const char expected[] = {
		1, 1, 0, 3, [23] = 1, [31] = 1, [39] = 2, [46] = 3, 4, [55] = 5,
		'h', 'i',
	};

	if (!request)
		return;
	CHECK_EQ(*length, sizeof(expected));
	CHECK(!memcmp(bytes, expected, 8));
	CHECK(!memcmp(bytes + 16, expected + 16, sizeof(expected) - 16));
}

static void header_layout(void)
{
	open_pair(1, 0);
	exchange(1, 10);
	sim.mangle = compare_with_version_1;
	CHECK_EQ(fi_tinjectdata(a.ep, "hi", 2, 5, 0, 0x304), 0);
	close_pair();
}

#define STORM	60

static struct {
	char *buffers[STORM];
	int sends[STORM];	/* 1: succeeded; -1: failed */
	int tags[STORM];	/* of each receive; -1: failed; 0: pending */
	size_t lengths[STORM];
	bool trusted;
} storm;

static void storm_poll(void)
{
	struct fi_cq_err_entry entry;
	uintptr_t i;

	sim.now_ms += below(100);
	if (!node_read(chance(50) ? &a : &b, &entry, 0))
		return;
	i = (uintptr_t)entry.op_context;
	if (entry.flags & FI_SEND) {
		CHECK(!storm.sends[i]);
		storm.sends[i] = entry.err ? -1 : 1;
		return;
	}
	CHECK(!storm.tags[i]);
	storm.tags[i] = entry.err ? -1 : (int)entry.tag;
	if (entry.err || !storm.trusted)
		return;
	CHECK_EQ(entry.len, storm.lengths[entry.tag - 1]);
	CHECK(!memcmp(storm.buffers[i], pattern(entry.tag), entry.len));
}

static void storm_run(void)
{
	for (uintptr_t i = 0; i < STORM; i++) {
		storm.sends[i] = 0;
		storm.tags[i] = 0;
		storm.lengths[i] = below(chance(80) ? 100 : LONG);
		storm.buffers[i] = storm.buffers[i] ?: malloc(LONG);
		while (fi_tsend(a.ep, pattern(i + 1), storm.lengths[i], NULL, 0,
				i + 1, (void *)i))
			;
		while (fi_trecv(b.ep, storm.buffers[i], LONG, NULL, 0, 0, ANY_TAG,
				(void *)i))
			;
		while (chance(80))
			storm_poll();
	}
	for (int i = 0; i < 1000; i++)
		storm_poll();
}

/* Returns how many sends failed. One that did may yet have been delivered. */
static int storm_check(void)
{
	int failed = 0, last = -1;

	for (int i = 0; i < STORM; i++) {
		int copies = 0, where = 0;

		for (int j = 0; j < STORM; j++) {
			if (storm.tags[j] == i + 1) {
				copies++;
				where = j;
			}
		}
		CHECK(storm.sends[i] && copies <= 1);
		if (storm.sends[i] < 0) {
			failed++;
			continue;
		}
		CHECK(copies == 1 && where > last);
		last = where;
	}
	return failed;
}

static void random_failures(void)
{
	int failed = 0;

	storm.trusted = true;
	for (int i = 1; i <= 100; i++) {
		open_pair(i, 0);
		sim.delay_percent = 30;
		sim.refuse_percent = 10;
		sim.fail_percent = below(4);
		sim.oom_percent = below(4);
		storm_run();
		failed += storm_check();
		close_pair();
	}
	CHECK(failed > 100 && failed < 50 * STORM);
}

static void damage(bool request, char *bytes, size_t *length)
{
	if (chance(3))
		bytes[below(MIN(*length, sizeof(struct header)))] ^= 1 << below(8);
	else if (chance(1))
		*length = 1 + below(*length);
}

/* The sanitizers judge this one, and a new stream must work afterwards. */
static void damaged_headers(void)
{
	for (int i = 1; i <= 100; i++) {
		open_pair(i, 0);
		sim.mangle = damage;
		storm_run();
		sim.mangle = NULL;
		restart_b();
		CHECK_EQ(fi_recv(a.ep, space, 10, NULL, 0, &a), 0);
		CHECK_EQ(fi_inject(b.ep, pattern(i), 10, 0), 0);
		settle();
		CHECK(!memcmp(space, pattern(i), 10));
		close_pair();
	}
}

static void expect_refusal(struct fi_info *hints)
{
	struct fi_info *info;

	CHECK_EQ(get_info("127.0.0.1", NULL, 0, hints, &info), -FI_ENODATA);
	fi_freeinfo(hints);
}

static void advertises_what_it_does(void)
{
	static const uint64_t caps[] = {
		FI_RMA, FI_ATOMIC, FI_MULTI_RECV, FI_SOURCE, FI_HMEM, FI_FENCE,
	};
	struct fi_info *hints, *info;

	for (size_t i = 0; i < COUNT(caps); i++) {
		hints = new_hints();
		hints->caps |= caps[i];
		expect_refusal(hints);
	}
	hints = new_hints();
	hints->ep_attr->type = FI_EP_MSG;
	expect_refusal(hints);
	hints = new_hints();
	hints->domain_attr->data_progress = FI_PROGRESS_AUTO;
	expect_refusal(hints);
	hints = new_hints();
	hints->domain_attr->name = strdup("no-such-device");
	expect_refusal(hints);

	hints = new_hints();
	hints->caps = FI_TAGGED;
	CHECK_EQ(get_info("127.0.0.1", "7", 0, hints, &info), 0);
	CHECK_EQ(info->caps, FI_TAGGED | FI_SEND | FI_RECV | FI_LOCAL_COMM |
			     FI_REMOTE_COMM);
	CHECK(!info->next && !strcmp(info->domain_attr->name, "lo"));
	CHECK_EQ(((struct sockaddr_in *)info->dest_addr)->sin_port, htons(7));
	fi_freeinfo(info);
	fi_freeinfo(hints);
}

static void bad_calls(void)
{
	struct fi_msg_tagged msg = {};
	struct iovec iov[5] = {};
	struct fid_cntr *counter;
	size_t size = 1;

	open_pair(1, 0);
	CHECK_EQ(fi_send(a.ep, space, 1, NULL, 1, NULL), -FI_EINVAL);
	CHECK_EQ(fi_recv(a.ep, space, 1, NULL, 99, NULL), -FI_EINVAL);
	CHECK_EQ(fi_sendv(a.ep, iov, NULL, 5, 0, NULL), -FI_EINVAL);
	CHECK_EQ(fi_inject(a.ep, space, EAGER_MAX + 1, 0), -FI_EMSGSIZE);
	CHECK_EQ(fi_tsendmsg(a.ep, &msg, FI_FENCE), -FI_EBADFLAGS);
	CHECK_EQ(fi_trecvmsg(a.ep, &msg, FI_DISCARD), -FI_EBADFLAGS);
	CHECK_EQ(fi_trecvmsg(a.ep, &msg, FI_CLAIM), -FI_EINVAL);
	CHECK_EQ(fi_getopt(&a.ep->fid, FI_OPT_ENDPOINT, 99, space, &size),
		 -FI_ENOPROTOOPT);
	CHECK_EQ(fi_getname(&a.ep->fid, space, &size), -FI_ETOOSMALL);
	CHECK_EQ(size, sizeof(struct sockaddr_in));
	CHECK_EQ(fi_cntr_open(a.domain, NULL, &counter, NULL), -FI_ENOSYS);
	CHECK_EQ(fi_close(&a.cq->fid), -FI_EBUSY);
	CHECK_EQ(fi_close(&a.av->fid), -FI_EBUSY);
	CHECK_EQ(fi_close(&a.domain->fid), -FI_EBUSY);
	CHECK_EQ(fi_close(&a.fabric->fid), -FI_EBUSY);
	expect_nothing(&a);
	exchange(1, 10);
	close_pair();
}

static void addresses_and_regions(void)
{
	struct sockaddr_in name = {};
	size_t size = sizeof(name);
	struct fid_mr *region;
	fi_addr_t addr;

	open_pair(1, 0);
	CHECK_EQ(fi_av_insert(a.av, &name, 1, &addr, 0, NULL), 0);
	CHECK_EQ(addr, FI_ADDR_NOTAVAIL);
	for (int i = 1; i < 100; i++)
		CHECK_EQ(node_meet(&a, &a), i);
	addr = 0;
	CHECK_EQ(fi_av_remove(a.av, &addr, 1, 0), 0);
	CHECK_EQ(fi_av_lookup(a.av, 0, &name, &size), -FI_EINVAL);
	CHECK_EQ(fi_av_insertsvc(a.av, "127.0.0.1", "2", &addr, 0, NULL), 1);
	CHECK_EQ(fi_av_lookup(a.av, 0, &name, &size), 0);
	size = 100;
	CHECK(!strcmp(fi_av_straddr(a.av, &name, space, &size),
		      "fi_sockaddr_in://127.0.0.1:2"));
	CHECK_EQ(fi_mr_reg(a.domain, space, 10, FI_SEND, 0, 7, 0, &region, NULL), 0);
	CHECK_EQ(fi_mr_key(region), 7);
	exchange(1, 10);
	CHECK_EQ(fi_close(&region->fid), 0);
	close_pair();
}

static const struct test_case cases[] = {
	{ "matching and order agree with the model", model_run },
	{ "a long payload waits at its sender", payload_waits_at_sender },
	{ "short messages overtake a long one", short_overtakes_long },
	{ "peers that sleep stop nobody else", sleepers_stop_nobody },
	{ "two floods do not deadlock", floods_do_not_deadlock },
	{ "sends to a dead peer fail", dead_receiver },
	{ "transfers from a dead peer fail", dead_sender },
	{ "a restarted peer costs one error", restarted_peer },
	{ "random failures lose nothing in silence", random_failures },
	{ "damaged headers do no harm", damaged_headers },
	{ "another version is refused", other_version },
	{ "the header is as documented", header_layout },
	{ "only what works is advertised", advertises_what_it_does },
	{ "bad calls change nothing", bad_calls },
	{ "addresses and memory regions", addresses_and_regions },
	{}
};

int main(int argc, char **argv)
{
	return run_provider_case(cases, argv[1]);
}

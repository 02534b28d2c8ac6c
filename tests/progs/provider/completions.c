// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* When operations complete, and the queues and counters that say so. */
#include <poll.h>

#include "pair.h"

static void levels(void)
{
	open_pair();
	sim_sleep(&b, 1000);
	send_tag(&a, 1, EAGER_MAX);
	expect_completion(&a, 1, 0);
	send_flagged(&a, 2, 10, FI_INJECT_COMPLETE);
	expect_completion(&a, 2, 0);
	for (int i = 3; i <= 4; i++) {
		send_flagged(&a, i, 10, i == 3 ? FI_TRANSMIT_COMPLETE : FI_DELIVERY_COMPLETE);
		expect_nothing(&a);
		settle();
		expect_completion(&a, i, 0);
	}
	send_flagged(&a, 5, 10, FI_MATCH_COMPLETE);
	settle();
	expect_nothing(&a);
	receive_tag(&b, 5);
	settle();
	expect_completion(&a, 5, 0);
	expect_completion(&b, 5, 0);
	close_all();
}

static void expect_source(fi_addr_t source)
{
	exchange(1, 10);
	CHECK_EQ(b.source, source);
}

static void sources(void)
{
	fi_addr_t addr = 0;

	open_pair();
	expect_source(0);
	CHECK_EQ(fi_av_remove(b.av, &addr, 1, 0), 0);
	expect_source(FI_ADDR_NOTAVAIL);
	CHECK_EQ(node_meet(&b, &b), 0);
	expect_source(FI_ADDR_NOTAVAIL);
	CHECK_EQ(node_meet(&b, &a), 1);
	expect_source(1);
	close_all();
}

/* The sanitizer sees an entry that is too long. */
static void read_in_format(enum fi_cq_format format, size_t size)
{
	char *entries = malloc(3 * size);

	add_pair((struct setup) { .format = format });
	for (uintptr_t tag = 1; tag <= 4; tag++)
		send_tag(&a, tag, 1);
	CHECK_EQ(fi_cq_read(a.cq, entries, 3), 3);
	for (uintptr_t i = 0; i < 3; i++)
		CHECK(((struct fi_cq_entry *)(entries + i * size))->op_context == (void *)(i + 1));
	CHECK_EQ(fi_cq_sread(a.cq, entries, 3, NULL, -1), 1);
	CHECK_EQ(fi_cq_sread(a.cq, entries, 3, NULL, 10), -FI_EAGAIN);
	free(entries);
	close_all();
}

static void formats(void)
{
	read_in_format(FI_CQ_FORMAT_CONTEXT, sizeof(struct fi_cq_entry));
	read_in_format(FI_CQ_FORMAT_MSG, sizeof(struct fi_cq_msg_entry));
	read_in_format(FI_CQ_FORMAT_DATA, sizeof(struct fi_cq_data_entry));
	read_in_format(FI_CQ_FORMAT_TAGGED, sizeof(struct fi_cq_tagged_entry));
}

static void let_b_work(void)
{
	progress(&b);
}

static void counters(void)
{
	struct fid_cntr *sends;
	int64_t start;

	add_pair((struct setup) { .counts = true });
	sends = a.counters[SENDS];
	CHECK_EQ(fi_cntr_set(sends, 10), 0);
	CHECK_EQ(fi_cntr_add(sends, 5), 0);
	CHECK_EQ(fi_cntr_seterr(sends, 3), 0);
	CHECK_EQ(fi_cntr_adderr(sends, 1), 0);
	CHECK_EQ(fi_cntr_read(sends), 15);
	CHECK_EQ(fi_cntr_readerr(sends), 4);
	CHECK_EQ(fi_close(&sends->fid), -FI_EBUSY);

	/* Waiting makes progress, and ends at the threshold, the time limit or an error. */
	host.on_nap = let_b_work;
	send_tag(&a, 1, LONG);
	start = host.now_ms;
	CHECK_EQ(fi_cntr_wait(sends, 16, 100), -FI_ETIMEDOUT);
	CHECK_IN(host.now_ms - start, 100, 110);
	receive_tag(&b, 1);
	CHECK_EQ(fi_cntr_wait(sends, 16, -1), 0);
	CHECK_EQ(fi_cntr_read(b.counters[RECEIVES]), 1);
	send_tag(&a, 2, LONG);
	crash(&b);
	CHECK_EQ(fi_cntr_wait(sends, 17, -1), -FI_EAVAIL);
	CHECK_EQ(fi_cntr_read(sends), 16);
	CHECK_EQ(fi_cntr_readerr(sends), 5);
	close_all();
}

static void multi_recv_option(void)
{
	size_t least = 100, size = sizeof(least);

	open_pair();
	CHECK_EQ(fi_setopt(&b.ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &least, size), 0);
	least = 0;
	CHECK_EQ(fi_getopt(&b.ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &least, &size), 0);
	CHECK_EQ(least, 100);
	close_all();
}

static void multi_recv_without_memory(void)
{
	struct iovec iov = { space, 1000 };
	struct fi_msg msg = {
		.msg_iov = &iov, .iov_count = 1, .addr = FI_ADDR_UNSPEC, .context = (void *)1,
	};

	open_pair();
	exchange(1, 10);
	CHECK_EQ(fi_recvmsg(b.ep, &msg, FI_MULTI_RECV), 0);
	CHECK_EQ(fi_inject(a.ep, "x", 1, 0), 0);
	host.oom_percent = 100;
	progress(&b);
	host.oom_percent = 0;
	CHECK(expect_completion(&b, 1, FI_ENOMEM).flags & FI_MULTI_RECV);
	close_all();
}

static void event_queue(void)
{
	struct fi_eq_attr attr = { .wait_obj = FI_WAIT_FD, .flags = FI_WRITE };
	struct pollfd readable = { .events = POLLIN };
	struct fi_eq_entry entry = {};
	struct fid_eq *queue;
	struct fid *fid;
	uint32_t event;

	open_pair();
	CHECK_EQ(fi_eq_open(a.fabric, &attr, &queue, NULL), 0);
	fid = &queue->fid;
	CHECK_EQ(fi_control(fid, FI_GETWAIT, &readable.fd), 0);
	CHECK_EQ(fi_eq_read(queue, &event, &entry, sizeof(entry), 0), -FI_EAGAIN);
	CHECK_EQ(fi_trywait(a.fabric, &fid, 1), 0);
	CHECK_EQ(poll(&readable, 1, 0), 0);
	for (entry.data = 1; entry.data <= 3; entry.data++)
		CHECK_EQ(fi_eq_write(queue, FI_NOTIFY, &entry, sizeof(entry), 0), sizeof(entry));
	CHECK_EQ(poll(&readable, 1, 0), 1);
	CHECK_EQ(fi_trywait(a.fabric, &fid, 1), -FI_EAGAIN);

	CHECK_EQ(fi_eq_read(queue, &event, &entry, sizeof(entry), FI_PEEK), sizeof(entry));
	for (uint64_t i = 1; i <= 2; i++) {
		CHECK_EQ(fi_eq_sread(queue, &event, &entry, sizeof(entry), -1, 0), sizeof(entry));
		CHECK(event == FI_NOTIFY && entry.data == i);
	}

	/* The sanitizer looks for the event that is left. */
	CHECK_EQ(fi_close(fid), 0);
	close_all();
}

const struct test_case completion_cases[] = {
	{ "a send completes as early as its flags allow", levels },
	{ "a completion's source follows the address vector", sources },
	{ "a queue has entries of every format", formats },
	{ "counters can be set and waited for", counters },
	{ "FI_OPT_MIN_MULTI_RECV can be read back", multi_recv_option },
	{ "a shared buffer is given back when memory runs out", multi_recv_without_memory },
	{ "an event queue can be written and waited for", event_queue },
	{}
};

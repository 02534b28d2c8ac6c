// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Hints, addresses, and calls that must be refused. */
#include "compat.h"
#include "pair.h"

#define ACCESS_ORDER	(FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_WAR | FI_ORDER_WAW)

/* These free @hints. */
static struct fi_info *answer_to(struct fi_info *hints)
{
	struct fi_info *info;

	CHECK_EQ(get_info("127.0.0.1", "7", 0, hints, &info), 0);
	fi_freeinfo(hints);
	return info;
}

static void expect_refusal(struct fi_info *hints)
{
	struct fi_info *info;

	CHECK_EQ(get_info("127.0.0.1", NULL, 0, hints, &info), -FI_ENODATA);
	fi_freeinfo(hints);
}

static void refuses_what_it_lacks(void)
{
	static const uint64_t caps[] = {
		FI_RMA_EVENT, FI_FENCE, FI_TRIGGER, FI_HMEM, FI_SOURCE_ERR, FI_COLLECTIVE,
	};
	struct fi_info *hints[10];

	for (size_t i = 0; i < COUNT(caps); i++) {
		hints[0] = new_hints();
		hints[0]->caps |= caps[i];
		expect_refusal(hints[0]);
	}
	for (size_t i = 0; i < COUNT(hints); i++)
		hints[i] = new_hints();
	hints[0]->ep_attr->type = FI_EP_MSG;
	hints[1]->ep_attr->max_order_raw_size = 65537;
	hints[2]->ep_attr->tx_ctx_cnt = 2;
	hints[3]->domain_attr->data_progress = FI_PROGRESS_AUTO;
	hints[4]->domain_attr->name = strdup("no-such-device");
	hints[5]->tx_attr->inject_size = 65537;
	hints[6]->tx_attr->iov_limit = 5;
	hints[7]->tx_attr->rma_iov_limit = 2;
	hints[8]->tx_attr->comp_order = FI_ORDER_SAS;
	hints[9]->domain_attr->cq_data_size = 9;
	for (size_t i = 0; i < COUNT(hints); i++)
		expect_refusal(hints[i]);
}

static void gives_what_is_asked(void)
{
	struct fi_info *hints = new_hints(), *info;

	hints->caps = FI_TAGGED;
	info = answer_to(hints);
	CHECK_EQ(info->caps, FI_TAGGED | FI_SEND | FI_RECV | FI_LOCAL_COMM | FI_REMOTE_COMM);
	CHECK(!info->next && !strcmp(info->domain_attr->name, "lo"));
	CHECK_EQ(((struct sockaddr_in *)info->dest_addr)->sin_port, htons(7));
	CHECK_EQ(info->tx_attr->inject_size, 4096);
	CHECK_EQ(info->domain_attr->threading, FI_THREAD_SAFE);
	fi_freeinfo(info);

	hints = new_hints();
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->control_progress = FI_PROGRESS_MANUAL;
	hints->domain_attr->cntr_cnt = 1;
	hints->tx_attr->inject_size = 65536;
	hints->tx_attr->msg_order |= ACCESS_ORDER;
	info = answer_to(hints);
	CHECK_EQ(info->domain_attr->threading, FI_THREAD_DOMAIN);
	CHECK_EQ(info->domain_attr->control_progress, FI_PROGRESS_MANUAL);
	CHECK_EQ(info->tx_attr->inject_size, 65536);
	CHECK_EQ(info->tx_attr->msg_order & ACCESS_ORDER, ACCESS_ORDER);
	CHECK_EQ(info->ep_attr->max_order_raw_size, 65536);
	CHECK_EQ(info->ep_attr->max_order_war_size, 65536);
	CHECK_EQ(info->ep_attr->max_order_waw_size, 65536);
	CHECK(!(~info->caps & (FI_READ | FI_WRITE | ALL_RIGHTS | FI_MULTI_RECV | FI_SOURCE)));
	fi_freeinfo(info);
}

static void region_modes(void)
{
	static const int modes[][2] = {
		{ 0, 0 },
		{ FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_ENDPOINT, 0 },
		{ FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY, FI_MR_PROV_KEY },
		{ MR_BASIC, MR_BASIC },
	};

	for (size_t i = 0; i < COUNT(modes); i++) {
		struct fi_info *hints = new_hints(), *info;

		hints->domain_attr->mr_mode = modes[i][0];
		info = answer_to(hints);
		CHECK_EQ(info->domain_attr->mr_mode, modes[i][1]);
		fi_freeinfo(info);
	}
}

static void bad_calls(void)
{
	struct fi_msg_tagged msg = {};
	struct iovec iov[5] = {};
	struct fi_rma_iov remote[2] = { { .len = 1 } };
	struct fi_msg_rma access = { .rma_iov = remote, .rma_iov_count = 2 };
	size_t size = 1;

	open_pair();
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
	CHECK_EQ(fi_trecvmsg(a.ep, &msg, FI_MULTI_RECV), -FI_EBADFLAGS);
	CHECK_EQ(fi_write(a.ep, space, 1, NULL, 1, 0, 0, NULL), -FI_EINVAL);
	CHECK_EQ(fi_readv(a.ep, iov, NULL, 5, 0, 0, 0, NULL), -FI_EINVAL);
	CHECK_EQ(fi_inject_write(a.ep, space, EAGER_MAX + 1, 0, 0, 0), -FI_EMSGSIZE);
	CHECK_EQ(fi_writemsg(a.ep, &access, 0), -FI_EINVAL);
	CHECK_EQ(fi_close(&a.cq->fid), -FI_EBUSY);
	CHECK_EQ(fi_close(&a.av->fid), -FI_EBUSY);
	CHECK_EQ(fi_close(&a.domain->fid), -FI_EBUSY);
	CHECK_EQ(fi_close(&a.fabric->fid), -FI_EBUSY);
	expect_nothing(&a);
	CHECK_EQ(sim.requests, 0);
	exchange(1, 10);
	close_all();
}

static void addresses(void)
{
	struct sockaddr_in name = {};
	size_t size = sizeof(name);
	fi_addr_t addr;

	open_pair();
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
	exchange(1, 10);
	close_all();
}

const struct test_case call_cases[] = {
	{ "hints for what the provider lacks are refused", refuses_what_it_lacks },
	{ "other hints are honoured", gives_what_is_asked },
	{ "the hints choose how regions are named", region_modes },
	{ "bad calls change nothing", bad_calls },
	{ "address vectors work", addresses },
	{}
};

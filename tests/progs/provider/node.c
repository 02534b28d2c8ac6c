// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "node.h"

unsigned int seed;

/* Exit handlers would tear down a provider that is in use, and list its memory as leaked. */
static void report_and_stop(const char *text)
{
	fprintf(stderr, "%s (seed %u)\n", text, seed);
	_Exit(EXIT_FAILURE);
}

int run_provider_case(const struct test_case *const *tables, const char *name)
{
	report_failure = report_and_stop;
	return run_case(tables, NULL, name);
}

const char *pattern(unsigned int id)
{
	static uint64_t words[(PATTERN_MAX + 65536) / sizeof(uint64_t)];

	if (!words[0]) {
		uint64_t state = 1;

		for (size_t i = 0; i < COUNT(words); i++) {
			state = state * 6364136223846793005 + 1442695040888963407;
			words[i] = state ^ state >> 32;
		}
	}
	return (const char *)words + id % 65536;
}

struct fi_info *new_hints(void)
{
	struct fi_info *hints = fi_allocinfo();

	hints->caps = FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_DIRECTED_RECV |
		      FI_MULTI_RECV | FI_SOURCE;
	hints->ep_attr->type = FI_EP_RDM;
	hints->tx_attr->op_flags = FI_COMPLETION;
	hints->rx_attr->op_flags = FI_COMPLETION;
	hints->tx_attr->msg_order = FI_ORDER_SAS;
	hints->domain_attr->threading = FI_THREAD_SAFE;
	hints->fabric_attr->prov_name = strdup("homa");
	return hints;
}

static void add_counters(struct node *node, enum fi_wait_obj wait_obj)
{
	static const uint64_t flags[] = { FI_SEND, FI_RECV, FI_READ, FI_WRITE };
	struct fi_cntr_attr attr = { .events = FI_CNTR_EVENTS_COMP, .wait_obj = wait_obj };

	for (int i = 0; i < COUNTERS; i++) {
		CHECK_EQ(fi_cntr_open(node->domain, &attr, &node->counters[i], NULL), 0);
		CHECK_EQ(fi_ep_bind(node->ep, &node->counters[i]->fid, flags[i]), 0);
	}
}

void node_open(struct node *node, struct setup setup)
{
	struct fi_cq_attr cq = {
		.format = setup.format ?: FI_CQ_FORMAT_TAGGED,
		.wait_obj = setup.wait_obj ?: FI_WAIT_UNSPEC,
	};
	struct fi_av_attr av = { .type = FI_AV_TABLE };
	struct fi_info *hints = new_hints();
	size_t size = sizeof(node->name);

	memset(node, 0, sizeof(*node));
	hints->caps = setup.caps ?: hints->caps;
	hints->domain_attr->mr_mode = setup.mr_mode;
	CHECK_EQ(get_info(setup.host, setup.port, FI_SOURCE, hints, &node->info), 0);
	fi_freeinfo(hints);
	CHECK_EQ(open_fabric(node->info->fabric_attr, &node->fabric), 0);
	CHECK_EQ(fi_domain(node->fabric, node->info, &node->domain, NULL), 0);
	CHECK_EQ(fi_av_open(node->domain, &av, &node->av, NULL), 0);
	CHECK_EQ(fi_cq_open(node->domain, &cq, &node->cq, NULL), 0);
	CHECK_EQ(fi_endpoint(node->domain, node->info, &node->ep, NULL), 0);
	CHECK_EQ(fi_ep_bind(node->ep, &node->av->fid, 0), 0);
	CHECK_EQ(fi_ep_bind(node->ep, &node->cq->fid,
			    FI_TRANSMIT | FI_RECV | setup.bind_flags), 0);
	if (setup.counts)
		add_counters(node, cq.wait_obj);
	CHECK_EQ(fi_enable(node->ep), 0);
	CHECK_EQ(fi_getname(&node->ep->fid, &node->name, &size), 0);
}

void node_close(struct node *node)
{
	CHECK_EQ(fi_close(&node->ep->fid), 0);
	for (int i = 0; i < COUNTERS && node->counters[i]; i++)
		CHECK_EQ(fi_close(&node->counters[i]->fid), 0);
	CHECK_EQ(fi_close(&node->cq->fid), 0);
	CHECK_EQ(fi_close(&node->av->fid), 0);
	CHECK_EQ(fi_close(&node->domain->fid), 0);
	CHECK_EQ(fi_close(&node->fabric->fid), 0);
	fi_freeinfo(node->info);
	node->ep = NULL;
}

fi_addr_t node_meet(struct node *node, const struct node *peer)
{
	fi_addr_t addr;

	CHECK_EQ(fi_av_insert(node->av, &peer->name, 1, &addr, 0, NULL), 1);
	return addr;
}

struct fid_mr *node_expose(struct node *node, void *memory, size_t length,
			   uint64_t rights, uint64_t key)
{
	struct fid_mr *region;

	CHECK_EQ(fi_mr_reg(node->domain, memory, length, rights, 0, key, 0, &region, NULL), 0);
	return region;
}

bool node_read(struct node *node, struct fi_cq_err_entry *entry, int timeout_ms)
{
	ssize_t result;

	memset(entry, 0, sizeof(*entry));
	result = timeout_ms ? fi_cq_sread(node->cq, entry, 1, NULL, timeout_ms) :
			      fi_cq_readfrom(node->cq, entry, 1, &node->source);
	if (result == -FI_EAVAIL) {
		result = fi_cq_readerr(node->cq, entry, 0);
		CHECK(entry->err);
	}
	CHECK(result == 1 || result == -FI_EAGAIN);
	return result == 1;
}

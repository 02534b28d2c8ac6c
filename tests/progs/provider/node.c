// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "node.h"

unsigned int seed;

/* Exit handlers would tear down a provider that is in use, and list its memory as leaked. */
static void report_and_stop(const char *text)
{
	fprintf(stderr, "%s (seed %u)\n", text, seed);
	_Exit(EXIT_FAILURE);
}

int run_provider_case(const struct test_case *cases, const char *name)
{
	const struct test_case *tables[] = { cases, NULL };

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

	hints->caps = FI_MSG | FI_TAGGED | FI_DIRECTED_RECV;
	hints->ep_attr->type = FI_EP_RDM;
	hints->tx_attr->op_flags = FI_COMPLETION;
	hints->rx_attr->op_flags = FI_COMPLETION;
	hints->tx_attr->msg_order = FI_ORDER_SAS;
	hints->domain_attr->threading = FI_THREAD_SAFE;
	hints->fabric_attr->prov_name = strdup("homa");
	return hints;
}

void node_open(struct node *node, const char *host, const char *port,
	       uint64_t bind_flags)
{
	struct fi_cq_attr cq = {
		.format = FI_CQ_FORMAT_TAGGED, .wait_obj = FI_WAIT_UNSPEC,
	};
	struct fi_av_attr av = { .type = FI_AV_TABLE };
	struct fi_info *hints = new_hints();
	size_t size = sizeof(node->name);

	CHECK_EQ(get_info(host, port, FI_SOURCE, hints, &node->info), 0);
	fi_freeinfo(hints);
	CHECK_EQ(open_fabric(node->info->fabric_attr, &node->fabric), 0);
	CHECK_EQ(fi_domain(node->fabric, node->info, &node->domain, NULL), 0);
	CHECK_EQ(fi_av_open(node->domain, &av, &node->av, NULL), 0);
	CHECK_EQ(fi_cq_open(node->domain, &cq, &node->cq, NULL), 0);
	CHECK_EQ(fi_endpoint(node->domain, node->info, &node->ep, NULL), 0);
	CHECK_EQ(fi_ep_bind(node->ep, &node->av->fid, 0), 0);
	CHECK_EQ(fi_ep_bind(node->ep, &node->cq->fid,
			    FI_TRANSMIT | FI_RECV | bind_flags), 0);
	CHECK_EQ(fi_enable(node->ep), 0);
	CHECK_EQ(fi_getname(&node->ep->fid, &node->name, &size), 0);
}

void node_close(struct node *node)
{
	CHECK_EQ(fi_close(&node->ep->fid), 0);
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

bool node_read(struct node *node, struct fi_cq_err_entry *entry, int timeout_ms)
{
	ssize_t result;

	memset(entry, 0, sizeof(*entry));
	result = timeout_ms ? fi_cq_sread(node->cq, entry, 1, NULL, timeout_ms) :
			      fi_cq_read(node->cq, entry, 1);
	if (result == -FI_EAVAIL) {
		result = fi_cq_readerr(node->cq, entry, 0);
		CHECK(entry->err);
	}
	CHECK(result == 1 || result == -FI_EAGAIN);
	return result == 1;
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/nsproxy.h>

#include "namespace.h"

unsigned int homa_net_id __read_mostly;

/* A namespace that @is_new is being made by a process that is still in its old one. Of those
 * that were there before us, we know only the order.
 */
void homa_net_trace_lineage(struct homa_net *hn, bool is_new)
{
	static atomic64_t serials;
	struct net *parent = is_new ? current->nsproxy->net_ns : &init_net;
	int i;

	hn->serial = atomic64_inc_return(&serials);
	if (net_eq(parent, &init_net))
		return;
	memcpy(hn->lineage, homa_net(parent)->lineage, sizeof(hn->lineage));
	for (i = 0; i < HOMA_MAX_LINEAGE - 1 && hn->lineage[i]; i++)
		;
	hn->lineage[i] = parent->net_cookie;
}

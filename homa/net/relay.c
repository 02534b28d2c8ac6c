// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/netfilter_ipv4.h>

#include "../base/compat.h"
#include "output.h"
#include "relay.h"

static unsigned int relay_ticket(void *hn, struct sk_buff *skb, const struct nf_hook_state *state)
{
	struct homa_ticket *ticket = homa_ticket_collect(skb, hn);

	/* fq would orphan an skb that had a ticket and no socket. */
	if (ticket) {
		homa_outlet_own(ticket->outlet, skb);
		homa_ticket_resume(ticket, skb);
	}
	return NF_ACCEPT;
}

static void hook_in(struct work_struct *work)
{
	struct homa_net *hn = container_of(work, struct homa_net, relay.work);

	hn->relay.hooked = !homa_hook_in(hn->net, &hn->relay.hook);
}

/* The namespace routes for a guest. Until this takes effect, its tickets just return early. */
void homa_relay_want(struct homa_net *hn)
{
	if (!READ_ONCE(hn->relay.wanted) && !xchg(&hn->relay.wanted, 1))
		schedule_work(&hn->relay.work);
}

void homa_relay_init(struct homa_net *hn)
{
	INIT_WORK(&hn->relay.work, hook_in);
	hn->relay.hook = (struct nf_hook_ops) {
		.hook = relay_ticket,
		.priv = hn,
		.pf = NFPROTO_INET,
		.hooknum = NF_INET_POST_ROUTING,
		.priority = NF_IP_PRI_SELINUX_LAST + 1,
	};
}

/* Nothing leads to the namespace any more. */
void homa_relay_exit(struct homa_net *hn)
{
	cancel_work_sync(&hn->relay.work);
	if (!hn->relay.hooked)
		return;
	homa_hook_out(hn->net, &hn->relay.hook);
	synchronize_net();
}

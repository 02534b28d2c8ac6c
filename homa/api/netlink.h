/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the commands of the generic netlink family share. */
#ifndef _HOMA_API_NETLINK_H
#define _HOMA_API_NETLINK_H

#include <linux/homa_netlink.h>
#include <net/genetlink.h>

#include "../base/compat.h"

typedef bool homa_put_fn(struct sk_buff *skb, struct netlink_callback *cb, void *object);

/* Add one message to a dump. This and @put return true if there was no room. */
static inline bool homa_put_message(struct sk_buff *skb, struct netlink_callback *cb,
				    homa_put_fn *put, void *object)
{
	struct genlmsghdr *request = nlmsg_data(cb->nlh);
	void *header;

	header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
			     homa_dump_family(cb), NLM_F_MULTI, request->cmd);
	if (!header)
		return true;
	if (put(skb, cb, object)) {
		genlmsg_cancel(skb, header);
		return true;
	}
	genlmsg_end(skb, header);
	return false;
}

/* tenant.c */
extern const struct nla_policy homa_set_tenants_attrs[HOMA_A_REPLACE + 1];
extern const struct nla_policy homa_del_tenant_attrs[HOMA_A_NAME + 1];
int homa_change_tenants(struct sk_buff *skb, struct genl_info *info);
int homa_dump_tenants(struct sk_buff *skb, struct netlink_callback *cb);

#endif /* _HOMA_API_NETLINK_H */

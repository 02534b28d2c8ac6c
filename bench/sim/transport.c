// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each part follows the file of the module that it names, with every setting at its
 * default. Nothing is lost and every peer has been greeted, so there are no timers.
 */
#include <net/ethernet.h>

#include "base.h"
#include "transport.h"

#define HOMA_SAMPLE_BITS	3
#define HOMA_CUTOFFS_TIMEOUTS	4

#define IP_HEADER		20
#define UDP_HEADER		8

static struct host *hosts;
static bool spraying;
static u32 outer_headers, overhead, mss;

static bool homa_is_client(const struct homa_rpc *rpc)
{
	return !homa_is_server_id(rpc->id);
}

/* net/output.c */

static struct frame *alloc_packet(const struct host *host, const struct homa_peer *peer,
				  const struct homa_packet *pkt, u16 label)
{
	struct frame *frame = frame_alloc();

	frame->from = host->number;
	frame->to = peer->number;
	frame->label = label;
	frame->bytes = ETH_HLEN + outer_headers + homa_wire_length(pkt);
	homa_wire_encode(frame->header, pkt);
	return frame;
}

static void homa_output_data(struct homa_rpc *rpc, struct homa_packet *pkt, u16 label,
			     struct ticket ticket)
{
	struct host *host = rpc->host;

	for (u32 left = pkt->length; left; pkt->offset += pkt->length) {
		struct frame *frame = alloc_packet(host, rpc->peer, pkt, label);

		pkt->length = min(left, mss);
		left -= pkt->length;
		frame->bytes += pkt->length;
		frame->priority = pkt->priority;
		frame->rpc = rpc->other_end;
		if (!left)
			frame->ticket = ticket;
		egress_enqueue(&host->egress, rpc->tx.queued ? &rpc->peer->bursts : &host->urgent,
			       frame);
	}
	egress_run(&host->egress);
}

static void homa_output_control(struct host *host, const struct homa_peer *peer, u8 lane,
				const struct homa_packet *pkt, struct homa_rpc *receiver)
{
	struct frame *frame = alloc_packet(host, peer, pkt, homa_spray_steady(&peer->spray, lane));

	frame->priority = pkt->type == HOMA_ACK && pkt->flags & HOMA_FLAG_TWICE ?
			  0 : HOMA_PRIORITIES - 1;
	frame->rpc = receiver;
	egress_enqueue(&host->egress, &host->urgent, frame);
	egress_run(&host->egress);
}

/* sched/sendq.c */

static void homa_sendq_offer(struct homa_sendq *sendq, struct homa_srpt_node *node, u32 unsent)
{
	if (!unsent || node->queued)
		return;
	node->remaining = unsent;
	homa_srpt_add(&sendq->queue, node);
}

static u32 room_for(struct homa_sendq *sendq, const struct homa_srpt_node *node, u64 now)
{
	struct homa_demand demand = { .remaining = node->remaining, .mss = mss };
	u64 wake;
	u32 bytes = homa_budget_burst(&sendq->budget, &sendq->device, &demand, now, &wake);

	if (wake)
		event_set(&sendq->work, wake * PS_PER_NS);
	return bytes;
}

static struct homa_srpt_node *homa_sendq_claim(struct homa_sendq *sendq, u32 *bytes, u64 now)
{
	struct homa_srpt_node *next = homa_srpt_next(&sendq->queue);

	*bytes = next ? room_for(sendq, next, now) : 0;
	sendq->waiting = next && !*bytes;
	if (!*bytes)
		return NULL;
	homa_srpt_remove(&sendq->queue, next);
	return next;
}

static void homa_sendq_unclaim(struct homa_sendq *sendq, struct homa_srpt_node *node, u32 bytes,
			       u32 unsent)
{
	homa_srpt_served(&sendq->queue, node, bytes);
	homa_sendq_offer(sendq, node, unsent);
	homa_budget_sent(&sendq->budget, bytes, ktime_get_ns());
}

static void homa_sendq_complete(struct egress *egress, struct ticket ticket)
{
	struct homa_sendq *sendq = &container_of(egress, struct host, egress)->sendq;

	sendq->device.in_flight -= ticket.bytes;
	if (ticket.burst) {
		sendq->device.queued -= ticket.bytes;
		sendq->device.latest = ktime_get_ns();
	}
	if (sendq->waiting)
		event_set(&sendq->work, now_ps);
}

/* sched/link.c */

static struct ticket homa_link_ticket(struct host *host, u32 bytes, bool burst)
{
	host->sendq.device.in_flight += bytes;
	host->sendq.device.queued += burst ? bytes : 0;
	return (struct ticket) { bytes, burst };
}

static struct ticket homa_link_overtake(struct host *host, u32 bytes)
{
	if (!host->sendq.waiting)
		return (struct ticket) {};
	return homa_link_ticket(host, homa_budget_yield(&host->sendq.budget, bytes), false);
}

/* sched/grantq.c */

struct homa_grant_batch {
	unsigned int count;
	struct homa_grant grants[HOMA_MAX_GRANTS];
};

static void homa_grantq_sample(struct homa_grantq *grantq, const struct homa_packet *first, u64 now)
{
	bool one_packet = first->length == first->message_length;
	bool stale = !grantq->cutoffs.samples;

	if (one_packet && !stale && first->id * 0x9e3779b97f4a7c15 >> (64 - HOMA_SAMPLE_BITS))
		return;
	if (homa_cutoffs_sample(&grantq->cutoffs, first->message_length, first->incoming,
				one_packet ? BIT(HOMA_SAMPLE_BITS) : 1) || stale) {
		homa_cutoffs_compute(&grantq->cutoffs, HOMA_PRIORITIES, mss);
		grantq->intake.grants.top_priority = grantq->cutoffs.top_scheduled;
	}
	if (first->message_length > mss)
		homa_rate_train_begins(&grantq->intake.rate, first, now);
}

static void homa_grantq_cutoffs(const struct homa_grantq *grantq, struct homa_packet *pkt)
{
	memcpy(pkt->cutoffs, grantq->cutoffs.largest, sizeof(pkt->cutoffs));
	pkt->cutoff_version = grantq->cutoffs.version;
}

/* rpc/spray.c */

static u16 homa_rpc_burst_label(struct homa_rpc *rpc)
{
	if (!spraying || !rpc->tx.queued)
		return homa_spray_steady(&rpc->peer->spray, rpc->lane);
	/* A trail only serves to blame a label for a loss, so no bytes are recorded. */
	return homa_spray_burst(&rpc->peer->spray, NULL, 0, 0, HOMA_FIRST_ATTEMPT, rpc->lane);
}

static u32 homa_rpc_path_skew(const struct homa_rpc *rpc, u32 rtt)
{
	return spraying ? min(rpc->peer->delays.reordering, rtt / 2) : 0;
}

/* rpc/granting.c */

static struct homa_path homa_granting_path(const struct homa_rpc *rpc, u64 now)
{
	return homa_intake_path(&rpc->host->grantq.intake, 0, &rpc->peer->delays.network, mss, now);
}

static u32 homa_granting_unsched(const struct homa_rpc *rpc, u64 now)
{
	struct homa_path path = homa_granting_path(rpc, now);

	return homa_unsched_bytes(&path);
}

static bool homa_granting_begin(struct homa_rpc *rpc, const struct homa_packet *pkt, u64 now)
{
	struct homa_grantq *grantq = &rpc->host->grantq;
	struct homa_peer *peer = rpc->peer;

	homa_grantq_sample(grantq, pkt, now);
	if (pkt->incoming < pkt->message_length) {
		rpc->rx.scheduled = true;
		homa_grant_init(&rpc->rx.node, &grantq->ranking, &peer->outstanding,
				pkt->message_length, pkt->incoming, now);
	}
	if (pkt->cutoff_version == grantq->cutoffs.version ||
	    now < peer->cutoffs_sent +
		  (u64)HOMA_CUTOFFS_TIMEOUTS * homa_rtt_timeout(&peer->delays.network))
		return false;
	peer->cutoffs_sent = now;
	return true;
}

static void homa_granting_update(struct homa_rpc *rpc, u32 bytes, bool congested, u64 now,
				 struct homa_grant_batch *batch)
{
	struct homa_intake *intake = &rpc->host->grantq.intake;
	struct homa_path path = homa_granting_path(rpc, now);
	struct homa_peer *peer = rpc->peer;
	struct homa_rx *rx = &rpc->rx;
	u16 reduction = peer->congestion.reduction;
	u32 rtt = homa_rtt_unloaded(&peer->delays.network);
	struct homa_progress progress = {
		.received = rx->received,
		.bytes = bytes,
		.interval = homa_sample_interval(&peer->delays.network),
		.wants_grants = rx->received < rx->length,
		.congested = congested,
	};

	path.rtt += homa_rpc_path_skew(rpc, rtt);
	progress.window = homa_window(&path, 0, reduction);
	homa_intake_update(intake, &rx->node, &progress, now);
	batch->count = homa_intake_plan(intake, &rpc->host->grantq.ranking, batch->grants);
	if (rtt && bytes && homa_congestion_counts(&peer->congestion, progress.congested))
		homa_congestion_arrival(&peer->congestion, bytes, progress.congested,
					progress.interval, now);
}

/* rpc/output.c */

static bool homa_rpc_allow(struct homa_rpc *rpc, u32 offset)
{
	struct homa_tx *tx = &rpc->tx;

	offset = min(offset, tx->length);
	if (offset <= tx->granted)
		return false;
	tx->granted = offset;
	homa_sendq_offer(&rpc->host->sendq, &tx->node, tx->length - tx->sent);
	return true;
}

static u8 priority_at(const struct homa_rpc *rpc, u32 offset)
{
	const struct homa_tx *tx = &rpc->tx;

	if (offset >= tx->unsched)
		return tx->priority;
	if (tx->unsched == 1)
		return HOMA_PRIORITIES - 1;
	if (!rpc->peer->cutoff_version)
		return HOMA_PRIORITIES - (tx->queued ? 2 : 1);
	return homa_cutoffs_priority(rpc->peer->cutoffs, HOMA_PRIORITIES, tx->length);
}

static void homa_rpc_describe(const struct homa_rpc *rpc, u32 offset, u32 length,
			      struct homa_packet *pkt)
{
	*pkt = (struct homa_packet) {
		.type = HOMA_DATA,
		.id = rpc->id,
		.cutoff_version = rpc->peer->cutoff_version,
		.priority = priority_at(rpc, offset),
		.offset = offset,
		.length = length,
		.message_length = rpc->tx.length,
		.incoming = rpc->tx.unsched,
		.unsched_limit = rpc->tx.unsched_limit,
	};
}

static void homa_rpc_send_control(struct homa_rpc *rpc, struct homa_packet *pkt)
{
	pkt->id = rpc->id;
	homa_output_control(rpc->host, rpc->peer, rpc->lane, pkt, rpc->other_end);
}

/* rpc/ping.c */

static void send_ping(struct homa_rpc *rpc, u8 flags, u64 now)
{
	struct homa_packet pkt = homa_ping(&rpc->peer->pings, flags, now);

	homa_output_control(rpc->host, rpc->peer, rpc->lane, &pkt, NULL);
}

static void homa_rpc_ping(struct homa_rpc *rpc, u64 now)
{
	if (homa_ping_due(&rpc->peer->pings, &rpc->peer->delays.network, now))
		send_ping(rpc, 0, now);
}

static void homa_rpc_ping_sender(struct homa_rpc *rpc, u64 now)
{
	if (homa_intake_check_due(&rpc->host->grantq.intake, &rpc->peer->delays.network, now))
		send_ping(rpc, HOMA_FLAG_TWICE, now);
	else
		homa_rpc_ping(rpc, now);
}

static void homa_ping_answered(struct host *host, struct homa_peer *peer,
			       const struct homa_packet *pkt, u64 now)
{
	u32 took = homa_ping_round_trip(&peer->pings, pkt, &peer->delays.network,
					&host->grantq.intake.overtaking, now);

	if (took)
		homa_rtt_sample(&peer->delays.network, took);
}

/* rpc/transmit.c */

static void homa_rpc_start(struct homa_rpc *rpc, u32 length, u64 now)
{
	u32 limit = rpc->rx.reply_limit;
	struct homa_tx *tx = &rpc->tx;

	if (homa_is_client(rpc)) {
		limit = rpc->peer->unsched_limit;
		rpc->rx.reply_limit = homa_granting_unsched(rpc, now);
	} else {
		tx->unsched_limit = homa_granting_unsched(rpc, now);
	}
	tx->length = length;
	tx->unsched = homa_allowance_unsched(0, limit, length, mss);
	tx->queued = length > min(mss, tx->unsched);
	tx->node.birth = now;
	if (tx->queued)
		homa_rpc_allow(rpc, tx->unsched);
	else
		tx->granted = length;
}

static u32 take_burst(struct homa_rpc *rpc, u32 most, struct homa_packet *burst)
{
	struct homa_tx *tx = &rpc->tx;
	u32 offset = tx->sent;
	u32 length = min(most, (offset < tx->unsched ? tx->unsched : tx->granted) - offset);

	tx->sent += length;
	if (tx->sent == tx->length && homa_is_client(rpc))
		tx->unsched_limit = homa_allowance_promise(&rpc->host->allowance,
							   rpc->rx.reply_limit, tx->length, mss);
	homa_rpc_describe(rpc, offset, length, burst);
	return length;
}

static void send_claimed(struct host *host, struct homa_srpt_node *node, u32 bytes)
{
	struct homa_rpc *rpc = container_of(node, struct homa_rpc, tx.node);
	struct homa_tx *tx = &rpc->tx;
	struct homa_packet burst;

	bytes = take_burst(rpc, bytes, &burst);
	homa_output_data(rpc, &burst, homa_rpc_burst_label(rpc),
			 homa_link_ticket(host, bytes, true));
	homa_sendq_unclaim(&host->sendq, node, bytes,
			   tx->sent < tx->granted ? tx->length - tx->sent : 0);
}

static void transmit(struct host *host)
{
	struct homa_srpt_node *node;
	u32 bytes;

	while ((node = homa_sendq_claim(&host->sendq, &bytes, ktime_get_ns())))
		send_claimed(host, node, bytes);
}

static void homa_transmit_work(struct event *work)
{
	transmit(container_of(work, struct host, sendq.work));
}

static void homa_rpc_push(struct homa_rpc *rpc, u64 now)
{
	struct homa_packet burst;
	struct ticket ticket;

	if (rpc->tx.queued) {
		homa_rpc_ping(rpc, now);
		transmit(rpc->host);
	} else {
		ticket = homa_link_overtake(rpc->host, take_burst(rpc, U32_MAX, &burst) + overhead);
		homa_output_data(rpc, &burst, homa_rpc_burst_label(rpc), ticket);
	}
}

static void homa_send_grants(const struct homa_grant_batch *batch)
{
	for (unsigned int i = 0; i < batch->count; i++) {
		const struct homa_grant *grant = &batch->grants[i];
		struct homa_packet pkt = {
			.type = HOMA_GRANT,
			.offset = grant->offset,
			.priority = grant->priority,
		};

		homa_rpc_send_control(container_of(grant->node, struct homa_rpc, rx.node), &pkt);
	}
}

/* rpc/ack.c. Acks are counted only for the packets that they cost. */

static void homa_acks_flush(struct host *host, struct homa_peer *peer, u64 id)
{
	struct homa_packet pkt = { .type = HOMA_ACK, .id = id };

	peer->num_acks = 0;
	homa_output_control(host, peer, 0, &pkt, NULL);
}

static void homa_rpc_acknowledge(struct homa_rpc *rpc)
{
	rpc->peer->rpcs--;
	rpc->other_end->peer->rpcs--;
	if (rpc->peer->num_acks < HOMA_ACK_SLOTS)
		rpc->peer->num_acks++;
	else
		homa_acks_flush(rpc->host, rpc->peer, rpc->id);
}

/* rpc/receive.c */

static bool begin_message(struct homa_rpc *rpc, const struct homa_packet *pkt, u64 now)
{
	if (homa_is_client(rpc))
		rpc->peer->unsched_limit = pkt->unsched_limit;
	rpc->rx.length = pkt->message_length;
	return homa_granting_begin(rpc, pkt, now);
}

static void add_data(struct homa_rpc *rpc, const struct homa_packet *pkt, u64 now)
{
	static const struct homa_recovery never_asked;
	struct homa_rx *rx = &rpc->rx;

	if (pkt->offset < rx->ranges.end)
		homa_recovery_late_data(&never_asked, &rpc->peer->delays, &rx->ranges, pkt, now);
	rx->received += homa_ranges_add(&rx->ranges, pkt->offset, pkt->offset + pkt->length,
					U32_MAX, now);
	if (pkt->unsched_limit && !homa_is_client(rpc))
		rx->reply_limit = pkt->unsched_limit;
	if (rx->received == rx->length && homa_is_client(rpc))
		homa_allowance_release(&rpc->host->allowance, rpc->tx.unsched_limit);
}

static void homa_receive(struct homa_rpc *rpc, const struct homa_packet *pkt, bool congested,
			 u64 now)
{
	bool send_cutoffs = !rpc->rx.length && begin_message(rpc, pkt, now);
	struct homa_intake *intake = &rpc->host->grantq.intake;
	struct homa_rtt *rtt = &rpc->peer->delays.network;
	struct homa_grant_batch grants;

	grants.count = 0;
	if (homa_rate_times(&intake->rate, pkt, rpc->rx.received))
		homa_rate_train_arrival(&intake->rate, pkt, homa_rtt_unloaded(rtt), now);
	add_data(rpc, pkt, now);
	if (rpc->rx.scheduled)
		homa_granting_update(rpc, pkt->length, congested, now, &grants);
	if (pkt->length != pkt->message_length)
		homa_rpc_ping_sender(rpc, now);
	homa_send_grants(&grants);
	if (send_cutoffs) {
		struct homa_packet cutoffs = { .type = HOMA_CUTOFFS };

		homa_grantq_cutoffs(&rpc->host->grantq, &cutoffs);
		homa_rpc_send_control(rpc, &cutoffs);
	}
	if (rpc->rx.received < rpc->rx.length)
		return;
	if (homa_is_client(rpc))
		homa_rpc_acknowledge(rpc);
	rpc->read(rpc);
}

/* rpc/control.c */

static void handle_cutoffs(struct homa_peer *peer, const struct homa_packet *pkt)
{
	memcpy(peer->cutoffs, pkt->cutoffs, sizeof(peer->cutoffs));
	peer->cutoff_version = pkt->cutoff_version;
}

static void handle_grant(struct homa_rpc *rpc, const struct homa_packet *pkt)
{
	rpc->tx.priority = pkt->priority;
	if (homa_rpc_allow(rpc, pkt->offset))
		transmit(rpc->host);
}

static void answer_ping(struct host *host, struct homa_peer *peer, const struct homa_packet *ping)
{
	struct homa_packet low = { .type = HOMA_ACK, .flags = HOMA_FLAG_TWICE, .id = ping->id ^ 1 };

	if (ping->flags & HOMA_FLAG_TWICE)
		homa_output_control(host, peer, 0, &low, NULL);
	homa_acks_flush(host, peer, low.id);
}

/* rpc/input.c */

void transport_input(struct frame *frame)
{
	struct host *host = &hosts[frame->to];
	struct homa_peer *peer = &host->peers[frame->from];
	u64 now = ktime_get_ns();
	struct homa_packet pkt;

	if (homa_wire_decode(&pkt, frame->header, frame->bytes - ETH_HLEN - outer_headers))
		abort();
	if (pkt.type == HOMA_DATA)
		homa_receive(frame->rpc, &pkt, frame->marked, now);
	else if (pkt.type == HOMA_GRANT)
		handle_grant(frame->rpc, &pkt);
	else if (pkt.type == HOMA_CUTOFFS)
		handle_cutoffs(peer, &pkt);
	else if (pkt.type == HOMA_NEED_ACK)
		answer_ping(host, peer, &pkt);
	else if (homa_is_ping(&pkt))
		homa_ping_answered(host, peer, &pkt, now);
	frame_free(frame);
}

/* api/sendmsg.c */

static void send_message(struct homa_rpc *rpc, u32 length)
{
	homa_rpc_start(rpc, length, ktime_get_ns());
	homa_rpc_push(rpc, ktime_get_ns());
}

static void attach(struct homa_rpc *rpc, int host, int peer, struct homa_rpc *other_end)
{
	rpc->host = &hosts[host];
	rpc->peer = &hosts[host].peers[peer];
	rpc->other_end = other_end;
}

void transport_request(struct homa_rpc *client, int from, struct homa_rpc *server, int to,
		       u32 length)
{
	attach(client, from, to, server);
	attach(server, to, from, client);
	client->id = client->peer->next_id;
	server->id = client->id + 1;
	client->peer->next_id += 2;
	client->lane = homa_spray_lane(client->id, ++client->peer->rpcs);
	server->lane = homa_spray_lane(server->id, ++server->peer->rpcs);

	/* The request carries one pending ack. */
	if (client->peer->num_acks)
		client->peer->num_acks--;
	send_message(client, length);
}

void transport_reply(struct homa_rpc *server, u32 length)
{
	send_message(server, length);
}

static void host_init(struct host *host, int number)
{
	host->number = number;
	host->sendq.work.fire = homa_transmit_work;
	egress_init(&host->egress, homa_sendq_complete);
	homa_cutoffs_init(&host->grantq.cutoffs, random());
	host->peers = zalloc(config.hosts, sizeof(*host->peers));
	for (int i = 0; i < config.hosts; i++) {
		host->peers[i].number = i;
		host->peers[i].next_id = (u64)random() << 32 | 2;
		homa_spray_init(&host->peers[i].spray, random());
	}
}

void transport_init(void)
{
	spraying = config.racks > 1;
	outer_headers = IP_HEADER + (spraying ? UDP_HEADER : 0);
	overhead = outer_headers + sizeof(struct homa_data_hdr);
	mss = config.mtu - overhead;

	srandom(config.seed);
	hosts = zalloc(config.hosts, sizeof(*hosts));
	for (int i = 0; i < config.hosts; i++)
		host_init(&hosts[i], i);
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "output.h"
#include "way.h"

/* Senders read these fields unlocked. Any mix of two ways at worst loses a packet. */
static void set_way(const struct homa_net *hn, struct homa_flow *flow, bool translated)
{
	bool spray = homa_setting(hn, spray);

	if (!flow->udp_dport) {
		WRITE_ONCE(flow->way, HOMA_FLAG_CHECKSUM | (translated ? HOMA_FLAG_MASKED : 0));
		/* IPv4 has no field for a label. */
		WRITE_ONCE(flow->spray, spray && homa_flow_is_ipv6(flow));
		return;
	}
	WRITE_ONCE(flow->way, translated ? 0 : HOMA_FLAG_SPRAYED);
	WRITE_ONCE(flow->spray, spray && !translated);
}

static bool prefers_translated(const struct homa_net *hn, bool udp)
{
	return udp && !homa_setting(hn, spray);
}

/* Set up a request's flow. It never has udp_port at both ends, because NAT would then take the
 * server's own calls to our address for answers to ours.
 */
void homa_flow_choose_way(const struct homa_net *hn, struct homa_flow *flow)
{
	flow->udp_dport = READ_ONCE(hn->server_port.number);
	flow->udp_sport = flow->udp_dport ? READ_ONCE(hn->client_port.number) : 0;
	set_way(hn, flow, prefers_translated(hn, flow->udp_dport));
}

/* Answer in the way that a packet with these @flags came. */
void homa_flow_choose_way_back(const struct homa_net *hn, struct homa_flow *flow, u8 flags)
{
	if (!flow->udp_dport) {
		set_way(hn, flow, flags & HOMA_FLAG_MASKED);
	} else if (flags & HOMA_FLAG_SPRAYED) {
		flow->udp_dport = flow->udp_sport;
		set_way(hn, flow, false);
	}
}

/* Put a new request on the detour, if its peer needs that. This follows homa_rpc_address(). */
noinline void homa_rpc_recall_way(struct homa_rpc *rpc)
{
	struct homa_detour *detour = &rpc->peer->trouble->detour;
	struct homa_net *hn = rpc->hsk->hn;
	int generation = homa_setting(hn, generation);

	if (!READ_ONCE(detour->taken) && !READ_ONCE(detour->doubted))
		return;
	spin_lock_bh(&rpc->peer->lock);
	if (homa_detour_is_taken(detour, generation))
		set_way(hn, &rpc->flow, !homa_flow_is_translated(&rpc->flow));
	if (homa_detour_retest(detour, generation, rpc->birth)) {
		/* A greeting is the one packet whose answer may safely go astray. */
		rpc->trial = HOMA_TRIAL_OPEN;
		rpc->server = (struct homa_server_name) {};
		rpc->recovery.resent = true;
	}
	spin_unlock_bh(&rpc->peer->lock);
}

/* Send the greeting @pkt, by the preferred way first. */
void homa_rpc_greet_both_ways(struct homa_rpc *rpc, struct homa_packet *pkt)
{
	struct homa_flow flow = rpc->flow;
	struct homa_net *hn = rpc->hsk->hn;
	int detour;

	for (detour = 0; detour < 2; detour++) {
		struct homa_packet copy = *pkt;

		copy.id = rpc->key.id;
		set_way(hn, &flow, detour != prefers_translated(hn, flow.udp_dport));
		homa_send_answer(hn, rpc->hsk, &flow, rpc->peer, &copy);
	}
}

/* A client gives up. If all its calls are so brief, only a later one can find the way. */
void homa_rpc_leave_doubt(struct homa_rpc *rpc)
{
	struct homa_trouble *trouble;

	if (!homa_rpc_live(rpc) ||
	    (rpc->state != HOMA_STATE_GREETING && !rpc->recovery.unanswered) ||
	    (!rpc->flow.udp_dport && !homa_version_knows_nat(READ_ONCE(rpc->peer->version))))
		return;
	trouble = homa_peer_trouble(rpc->peer);
	if (trouble)
		WRITE_ONCE(trouble->detour.doubted, true);
}

/* A client is about to probe. Its packets may be getting through while the answers do not. */
void homa_rpc_doubt_way(struct homa_rpc *rpc, u64 now)
{
	bool translated = homa_flow_is_translated(&rpc->flow);
	bool greeting = rpc->state == HOMA_STATE_GREETING;

	lockdep_assert_held(&rpc->lock);
	if (!homa_detour_due(rpc->trial, greeting, rpc->recovery.unanswered))
		return;
	/* A direct response may go to the host that translates us, so it is a last resort. */
	if (!greeting && translated && rpc->trial != HOMA_TRIAL_OPEN &&
	    now < rpc->recovery.heard + homa_heartbeat(homa_patience(rpc->hsk->hn)))
		return;
	if (!greeting && !homa_version_knows_nat(rpc->server.version))
		return;
	rpc->trial = HOMA_TRIAL_OPEN;
	set_way(rpc->hsk->hn, &rpc->flow, !translated);
}

static noinline void end_trial(struct homa_rpc *rpc, const struct homa_arrival *in)
{
	struct homa_trouble *trouble = homa_peer_trouble(rpc->peer);
	struct homa_net *hn = in->wire.hn;
	bool udp = rpc->flow.udp_dport, translated, detour;

	/* An older server that does not spray marks no answer, but the port shows its way. */
	translated = udp ? in->wire.flow.udp_sport != rpc->flow.udp_dport :
			   in->wire.pkt.flags & HOMA_FLAG_MASKED;
	detour = translated != prefers_translated(hn, udp);
	if (detour && rpc->trial == HOMA_TRIAL_HOPEFUL)
		return;
	rpc->trial = detour ? HOMA_TRIAL_HOPEFUL : HOMA_TRIAL_NONE;
	set_way(hn, &rpc->flow, translated);
	if (!trouble)
		return;
	spin_lock(&rpc->peer->lock);
	homa_detour_learn(&trouble->detour, detour, homa_setting(hn, generation), in->now);
	spin_unlock(&rpc->peer->lock);
}

/* NAT may also have given the client another port. An RPC never moves into or out of UDP. */
static void follow_client(struct homa_flow *flow, const struct homa_flow *latest)
{
	if (likely(flow->way == latest->way && flow->udp_dport == latest->udp_dport) ||
	    !flow->udp_dport != !latest->udp_dport)
		return;
	WRITE_ONCE(flow->udp_sport, latest->udp_sport);
	WRITE_ONCE(flow->udp_dport, latest->udp_dport);
	WRITE_ONCE(flow->way, latest->way);
	WRITE_ONCE(flow->spray, latest->spray);
}

/* A packet has come from the RPC's other end. */
void homa_rpc_heed_way(struct homa_rpc *rpc, const struct homa_arrival *in)
{
	lockdep_assert_held(&rpc->lock);
	if (unlikely(rpc->trial))
		end_trial(rpc, in);
	/* A greeting, which names no incarnation, may only have been trying its way. */
	else if (!homa_is_client(rpc) && in->wire.pkt.incarnation.high)
		follow_client(&rpc->flow, &in->wire.flow);
}

/* Whether the network has made us call the peer in the translated way. */
bool homa_peer_is_translated(const struct homa_net *hn, const struct homa_peer *peer)
{
	const struct homa_trouble *trouble = READ_ONCE(peer->trouble);

	if (!trouble || prefers_translated(hn, READ_ONCE(hn->server_port.number)))
		return false;
	/* The answer is only a hint, so it needs no lock. */
	return data_race(homa_detour_is_taken(&trouble->detour, homa_setting(hn, generation)));
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/random.h>
#include <linux/sizes.h>
#include <linux/time64.h>

#include "once.h"

/* For this long after a server last answered, we assume that it is still at its address.
 * A longer lease would save more round trips, but fail more calls after a restart.
 */
#define HOMA_LEASE_NS		(3ULL * NSEC_PER_SEC)

/* A first request of version 1 names no incarnation. It is taken only by a server
 * that has forgotten nothing for this long.
 */
#define HOMA_UNNAMED_NS		(10ULL * NSEC_PER_SEC)

/* Limits on history records, for one client and for the host. Once the host has reached
 * its limit, each client may still grow to an equal share, between the last two values.
 */
#define HOMA_CLIENT_HISTORY	16384
#define HOMA_HOST_HISTORY	SZ_1M
#define HOMA_LEAST_HISTORY	16
#define HOMA_CROWDED_HISTORY	256

static struct homa_incarnation new_incarnation(void)
{
	u32 bits = get_random_u32();

	return (struct homa_incarnation) { upper_16_bits(bits) ?: 1, lower_16_bits(bits) };
}

static int excess_of(const struct homa_once_server *server)
{
	return max(server->history.size, 1U) - 1;
}

void homa_once_host_init(struct homa_once_host *host, unsigned long ram_pages, u64 now)
{
	u32 stream = get_random_u32();

	*host = (struct homa_once_host) {
		.identity = get_random_u64() ?: 1,
		.started = now,
		.max_excess = min_t(unsigned long, ram_pages, HOMA_HOST_HISTORY),
		.first_stream = stream,
		.next_stream = ATOMIC_INIT(stream),
		.incarnation = new_incarnation(),
		.remembers_since = now,
	};
}

/* Start the record of a client. */
void homa_once_meet(const struct homa_once_host *host, struct homa_once_server *server)
{
	server->incarnation = host->incarnation;
	homa_history_init(&server->history, host->remembers_since);
}

/* Any record is safe to drop, because the client's next one gets another incarnation. */
void homa_once_forget(struct homa_once_host *host, const struct homa_once_server *server,
		      u64 last_used)
{
	if (!server->history.size)
		return;
	host->remembers_since = max(host->remembers_since, last_used);
	host->incarnation = new_incarnation();
	atomic_sub(excess_of(server), &host->excess);
}

u64 homa_once_next_id(struct homa_once_host *host, struct homa_once_client *client)
{
	u32 stream;

	while (unlikely(!lower_32_bits(client->next_id))) {
		stream = atomic_inc_return(&host->next_stream);
		if (stream && stream != HOMA_PING_STREAM)
			client->next_id = (u64)stream << 32 | 2;
	}
	client->next_id += 2;
	return client->next_id - 2;
}

/* Whether this host has ever used the stream of @id. */
bool homa_once_issued(const struct homa_once_host *host, u64 id)
{
	return upper_32_bits(id) - host->first_stream <=
	       (u32)atomic_read(&host->next_stream) - host->first_stream;
}

/* Whether a request may go without a greeting. It may not if ICMP has lately refused its
 * port, since only an error that answers a greeting proves that the request never ran.
 */
bool homa_once_has_lease(const struct homa_once_client *client, u64 refused_at, u64 now)
{
	u64 heard = READ_ONCE(client->heard);

	if (refused_at && now < refused_at + HOMA_LEASE_NS)
		return false;
	return heard && now < heard + HOMA_LEASE_NS;
}

/* Each type of packet carries a different part of its sender's name. */
bool homa_once_is_from(const struct homa_server_name *server, const struct homa_packet *pkt)
{
	if (homa_type_names_host(pkt->type) && (server->identity || pkt->identity))
		return server->identity == pkt->identity;
	if (pkt->type == HOMA_DATA)
		return homa_same_incarnation(server->incarnation, pkt->incarnation);
	return server->incarnation.high == pkt->incarnation.high;
}

static bool may_have_forgotten(const struct homa_once_request *request,
			       const struct homa_packet *pkt, u64 now)
{
	const struct homa_recovery *recovery = request->recovery;

	/* Another implementation remembers nothing. Unless it has shown that it once had
	 * the whole request, we have to assume that the request was lost on the way.
	 */
	if (!pkt->extended)
		return pkt->type == HOMA_RPC_UNKNOWN &&
		       (request->responding ||
			(recovery->contacted && recovery->may_restart && request->all_sent));

	/* The memory age is compared with our clock, which stands still while we are
	 * suspended. So if a new incarnation shows that something was forgotten, we trust
	 * the age only in the direct answer to our first transmission.
	 */
	if (pkt->identity) {
		if (homa_same_incarnation(request->server->incarnation, pkt->incarnation))
			return false;
		if (recovery->may_restart || recovery->contacted || recovery->resent)
			return true;
	}
	return request->birth + (u64)pkt->memory_age_ms * NSEC_PER_MSEC < now;
}

/* The server's RESEND or RPC_UNKNOWN asks for a request again. Returns 0 if that is safe,
 * -ENOTCONN or -EMSGSIZE if the request never ran and never will, and -ECONNRESET if it
 * may have run.
 */
int homa_once_judge_repeat(const struct homa_once_request *request,
			   const struct homa_packet *pkt, u64 now)
{
	if (pkt->type == HOMA_RPC_UNKNOWN && pkt->flags & HOMA_FLAG_LARGE && !request->responding &&
	    (pkt->flags & HOMA_FLAG_FINISHED || !request->all_sent))
		return -EMSGSIZE;
	if (may_have_forgotten(request, pkt, now))
		return -ECONNRESET;
	if (!(pkt->flags & HOMA_FLAG_FINISHED))
		return 0;
	return pkt->flags & HOMA_FLAG_UNSERVED && !request->responding ? -ENOTCONN : -ECONNRESET;
}

/* NAT may give a client a new address, under which we remember nothing of it. So that a request
 * cannot then run again, the incarnation depends on the address.
 */
static struct homa_incarnation incarnation_for(const struct homa_once_server *server,
					       const struct homa_packet *pkt)
{
	struct homa_incarnation incarnation = server->incarnation;

	if (homa_version_knows_nat(pkt->version))
		incarnation.low ^= server->salt;
	return incarnation;
}

/* Our name for the sender of @pkt. An earlier version gets only the part that it knows. */
struct homa_server_name homa_once_name(const struct homa_once_host *host,
				       const struct homa_once_server *server,
				       const struct homa_packet *pkt)
{
	struct homa_server_name name = {
		.incarnation.high = server->incarnation.high,
		.version = pkt->version,
	};

	if (homa_sender_greets(pkt)) {
		name.identity = host->identity;
		name.incarnation = incarnation_for(server, pkt);
	}
	return name;
}

static u32 history_limit(const struct homa_once_host *host, u32 size, u32 clients)
{
	/* A busy client has one stream and a few gaps, and needs no closer look. */
	if (likely(size < HOMA_LEAST_HISTORY))
		return HOMA_LEAST_HISTORY + 1;
	if (atomic_read(&host->excess) < host->max_excess)
		return HOMA_CLIENT_HISTORY;
	return max(size, min_t(u32, host->max_excess / (clients + 1), HOMA_CROWDED_HISTORY));
}

static int use_up_id(struct homa_once_host *host, struct homa_once_server *server, u64 id,
		     u32 clients, u64 now)
{
	struct homa_history *history = &server->history;
	int err, excess = excess_of(server);
	u64 since = history->since;

	err = homa_history_take(history, id, history_limit(host, history->size, clients), now);
	if (unlikely(excess_of(server) != excess))
		atomic_add(excess_of(server) - excess, &host->excess);
	if (history->since != since)
		server->incarnation = new_incarnation();
	return err;
}

static bool is_for_us(const struct homa_once_host *host, const struct homa_once_server *server,
		      const struct homa_packet *pkt, u64 now)
{
	if (homa_sender_greets(pkt))
		return homa_same_incarnation(pkt->incarnation, incarnation_for(server, pkt));
	if (pkt->incarnation.high)
		return pkt->incarnation.high == server->incarnation.high;
	return server->history.since == host->started ||
	       server->history.since + HOMA_UNNAMED_NS < now;
}

/* Returns 0 if a new request may run, and -EEXIST if it may have run already. Other
 * implementations reuse their ids, so we cannot remember those.
 */
int homa_once_take(struct homa_once_host *host, struct homa_once_server *server,
		   const struct homa_packet *pkt, u32 clients, u64 now)
{
	if (!pkt->extended)
		return 0;
	if (!is_for_us(host, server, pkt, now))
		return -EEXIST;
	return use_up_id(host, server, pkt->id, clients, now);
}

/* The application has turned down a request that was taken. */
void homa_once_too_long(struct homa_once_server *server, u64 id)
{
	server->last_refused = id | 1;
}

/* Returns the flags that describe a request for which there is no RPC, or -ENOMEM. */
int homa_once_report(struct homa_once_host *host, struct homa_once_server *server,
		     const struct homa_packet *pkt, bool served, u32 clients, u64 now)
{
	u8 unserved = homa_sender_greets(pkt) && !served ? HOMA_FLAG_UNSERVED : 0;
	int err;

	if (server->last_refused == (pkt->id | 1))
		return HOMA_FLAG_FINISHED | HOMA_FLAG_LARGE;
	if (!unserved || pkt->incarnation.high != server->incarnation.high)
		return homa_history_has(&server->history, pkt->id) ? HOMA_FLAG_FINISHED : unserved;

	/* Use up the id, so that a copy that is still on its way cannot run either. The
	 * history does not say why an id is used up, so we can vouch only for the latest.
	 */
	err = use_up_id(host, server, pkt->id, clients, now);
	if (!err)
		server->last_refused = pkt->id;
	else if (err != -EEXIST)
		return err;
	return HOMA_FLAG_FINISHED | (server->last_refused == pkt->id ? unserved : 0);
}

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Counters, per CPU and namespace. Their names are part of the interface. */
#ifndef _HOMA_METRICS_H
#define _HOMA_METRICS_H

#include <linux/homa_netlink.h>
#include <linux/percpu.h>

#include "namespace.h"

#define HOMA_COUNTERS(X) \
	X(requests_received, "Requests that began to arrive") \
	X(responses_received, "Responses that began to arrive") \
	X(sent_msg_bytes, "Bytes of outgoing messages") \
	X(received_msg_bytes, "Bytes of messages given to applications") \
	X(zerocopy_bytes, "Bytes of outgoing messages that were pinned, not copied") \
	X(pinned_pages, "Pages pinned for zero-copy messages") \
	X(unpinned_pages, "Those that have been let go") \
	X(oversize_refusals, "Messages refused for their length") \
	X(rpcs_created, "RPCs created, as client or server") \
	X(rpcs_freed, "RPCs freed") \
	X(rpc_timeouts, "RPCs whose peer fell silent") \
	X(expired_rpcs, "Calls that reached their deadline") \
	X(abandoned_requests, "Requests whose caller left before the reply") \
	X(rpc_resets, "RPCs failed because repeating them was not safe") \
	X(icmp_errors, "ICMP errors about our packets") \
	X(unsent_responses, "Responses given up after their socket closed") \
	X(peers_evicted, "Peers forgotten early, to make room") \
	X(resent_packets, "DATA packets sent again") \
	X(resent_bytes, "Payload bytes sent again") \
	X(ecn_marks, "DATA packets that arrived marked") \
	X(crowded_bytes, "Bytes that arrived while priorities seemed not to work") \
	X(buffer_alloc_failures, "Messages that had to wait for pool space") \
	X(send_errors, "Packets not sent for lack of a route or memory") \
	X(short_packets, "Dropped: malformed, or not unicast") \
	X(checksum_errors, "Dropped: wrong checksum") \
	X(unchecked_drops, "Dropped: no checksum, but one is required") \
	X(filtered_drops, "Dropped: by a filter or an IPsec policy") \
	X(no_socket_drops, "Dropped: no server at that port") \
	X(unknown_rpcs, "Dropped: for no live RPC, or from the wrong sender") \
	X(packet_discards, "Dropped: DATA that was held or made no sense") \
	X(repeated_requests, "Dropped: requests that may have run before") \
	X(dropped_data_no_bufs, "Dropped: DATA for which there was no pool") \
	X(rpc_limit_drops, "Dropped: too many server RPCs") \
	X(queue_limit_drops, "Dropped: too much unread packet memory") \
	X(gap_limit_drops, "Dropped: too many gaps in a message") \
	X(peer_limit_drops, "Dropped: no memory for a new peer") \
	X(no_memory_drops, "Dropped: allocation or memory cgroup refused")

#define HOMA_NUM_TYPES (HOMA_START_MSG - HOMA_DATA + 1)

enum homa_counter {
#define HOMA_COUNTER_ID(name, text) HOMA_C_##name,
	HOMA_COUNTERS(HOMA_COUNTER_ID)
#undef HOMA_COUNTER_ID
	HOMA_C_packets_sent,
	HOMA_C_packets_rcvd = HOMA_C_packets_sent + HOMA_NUM_TYPES,
	HOMA_NUM_COUNTERS = HOMA_C_packets_rcvd + HOMA_NUM_TYPES,
};

/* The verdict on a packet is this, or else the counter of the reason to drop it. */
#define HOMA_ACCEPTED HOMA_NUM_COUNTERS

/* Each kind of wait has a histogram. Nobody waits for an ack, so latency takes that place. */
#define HOMA_H_LATENCY		HOMA_WAIT_ACK
#define HOMA_NUM_HISTOGRAMS	(HOMA_H_LATENCY + 1)
#define HOMA_NUM_BUCKETS	27

/* Bucket N counts the times below 1024 << N ns that no earlier one does; the last, the rest. */
struct homa_histogram {
	u64 sum;
	u64 buckets[HOMA_NUM_BUCKETS];
};

struct homa_metrics {
	u64 values[HOMA_NUM_COUNTERS];
	struct homa_histogram histograms[HOMA_NUM_HISTOGRAMS];
};

/* Payload bytes of one socket or peer */
struct homa_traffic {
	atomic64_t out;
	atomic64_t in;
};

static inline void homa_add(struct homa_net *hn, enum homa_counter counter,
			    u64 amount)
{
	this_cpu_add(hn->metrics->values[counter], amount);
}

#define homa_count(hn, name) homa_add(hn, HOMA_C_##name, 1)

static inline void homa_observe(struct homa_net *hn, u8 which, u64 time)
{
	struct homa_histogram __percpu *histogram = &hn->metrics->histograms[which];

	this_cpu_add(histogram->sum, time);
	this_cpu_inc(histogram->buckets[min(fls64(time >> 10), HOMA_NUM_BUCKETS - 1)]);
}

int homa_metrics_init(struct homa_net *hn);
void homa_metrics_exit(struct homa_net *hn);
const char *homa_counter_name(enum homa_counter counter);
u64 homa_counter_sum(const struct homa_net *hn, enum homa_counter counter);
const char *homa_histogram_name(u8 which);
void homa_histogram_sum(const struct homa_net *hn, u8 which, struct homa_histogram *total);

#endif /* _HOMA_METRICS_H */

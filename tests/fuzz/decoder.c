// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A libFuzzer target for the module's own wire decoder. */
#include <assert.h>
#include <stdlib.h>

#include "../shim/kernel.h"
#include "../../homa/policy/wire.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

/* What the rest of the module relies on without checking again. */
static void check_promises(const struct homa_packet *pkt, size_t size)
{
	assert(pkt->type >= HOMA_DATA && pkt->type <= HOMA_START_MSG);
	/* A RESEND may lack its last byte. */
	assert(size + (pkt->type == HOMA_RESEND) >= homa_wire_length(pkt));
	assert(pkt->id >= 2);
	assert(pkt->priority < HOMA_PRIORITIES);
	assert(pkt->num_acks <= HOMA_ACK_SLOTS);
	if (pkt->type == HOMA_START_MSG)
		assert(pkt->message_length && pkt->message_length <= HOMA_WIRE_MAX_MESSAGE);
	if (pkt->type != HOMA_DATA)
		return;
	assert(pkt->length && pkt->length == size - sizeof(struct homa_data_hdr));
	assert((u64)pkt->offset + pkt->length <= pkt->message_length);
	assert(homa_is_large(pkt->message_length) == !!(pkt->flags & HOMA_FLAG_LARGE));
	assert(pkt->incoming <= HOMA_WIRE_MAX_MESSAGE);
	assert(pkt->incoming <= pkt->message_length);
	assert(pkt->unsched_limit <= HOMA_WIRE_MAX_MESSAGE);
}

/* Encoding writes every byte, and decoding that gives the same packet. */
static void check_round_trip(struct homa_packet *pkt, size_t size)
{
	size_t header = homa_wire_length(pkt);
	u8 *zeros = calloc(1, header), *ones = malloc(header);
	struct homa_packet again;

	assert(zeros && ones);
	memset(ones, 0xff, header);
	homa_wire_encode(zeros, pkt);
	homa_wire_encode(ones, pkt);
	assert(!memcmp(zeros, ones, header));

	/* Only the header is there, so a read past it is caught. */
	if (homa_wire_decode(&again, zeros, pkt->type == HOMA_DATA ? size : header))
		abort();
	pkt->version = HOMA_WIRE_VERSION;
	pkt->extended = true;
	pkt->newer = pkt->type == HOMA_START_MSG;
	assert(!memcmp(pkt, &again, sizeof(again)));
	free(zeros);
	free(ones);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct homa_packet pkt;

	if (homa_wire_decode(&pkt, data, size))
		return 0;
	check_promises(&pkt, size);
	check_round_trip(&pkt, size);
	return 0;
}

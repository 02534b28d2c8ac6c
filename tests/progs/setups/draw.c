// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Choose a set-up from a seed and a number, and from nothing else. */
#include <string.h>

#include "setups.h"

#define LEAST_MTU	1280
#define MOST_MTU	9000
#define MOST_OVERHEAD	70
#define DATA_HEADER	56

/* The segmentation offloads come last, so that one mask covers them. */
const char *const features[NUM_FEATURES] = {
	"rx-gro", "tx-checksum-ip-generic", "tx-scatter-gather",
	"tx-generic-segmentation", "tx-sctp-segmentation",
	"tx-udp_tnl-segmentation", "tx-udp_tnl-csum-segmentation",
	"tx-tcp-segmentation", "tx-tcp6-segmentation", "tx-udp-segmentation",
};

#define ALL_FEATURES	((1U << NUM_FEATURES) - 1)
#define SEGMENTATION	(ALL_FEATURES & ~0xfU)

static __u64 state;

/* C leaves the order of operands open, so no expression may draw twice. */
static int between(int least, int most)
{
	return least + random_next(&state) % (most - least + 1);
}

static bool one_in(int n)
{
	return between(1, n) == 1;
}

static int draw_family(void)
{
	return one_in(2) ? AF_INET : AF_INET6;
}

/* A device keeps its defaults, acts like a plain NIC, or has any mixture. */
static void draw_offloads(struct device *device)
{
	switch (between(0, 3)) {
	case 0:
		device->on = GRO;
		device->off = SEGMENTATION;
		break;
	case 1:
		device->on = between(0, ALL_FEATURES);
		device->off = ALL_FEATURES & ~device->on;
		break;
	}
}

/* What the devices drawn so far, from the top down, need of the next one. */
struct needs {
	int family;
	bool ethernet;
	bool has_macvlan[2];
	enum kind last[2];
};

static bool fits(const struct needs *needs, enum kind kind, enum side side)
{
	switch (kind) {
	case BRIDGE:
		return needs->last[side] != BRIDGE;
	case MACVLAN:
		/* A macvlan would not pass up frames for a second one's address. */
		return !needs->has_macvlan[side];
	case IPIP:
		return !needs->ethernet && needs->family == AF_INET;
	case IP6TNL:
		return !needs->ethernet;
	default:
		return true;
	}
}

static enum kind draw_kind(const struct needs *needs, enum side side,
			   enum kind first, enum kind last)
{
	enum kind kind;

	do {
		kind = between(first, last);
	} while (!fits(needs, kind, side));
	return kind == VETH ? NOTHING : kind;
}

static void draw_level(struct level *level, struct needs *needs)
{
	enum kind kind = draw_kind(needs, CLIENT, BRIDGE, IP6TNL);
	enum side first = between(CLIENT, SERVER);

	if (kind >= VLAN) {
		level->end[CLIENT].kind = kind;
		level->end[SERVER].kind = kind;
	} else {
		level->end[first].kind = draw_kind(needs, first, BRIDGE, MACVLAN);
		level->end[!first].kind = draw_kind(needs, !first, VETH, MACVLAN);
	}
	level->variant = one_in(2);
	if (kind >= VXLAN) {
		level->outer_family = kind == VXLAN ? draw_family() :
				      kind == IPIP ? AF_INET : AF_INET6;
		*needs = (struct needs){ .family = level->outer_family };
		return;
	}
	needs->ethernet = true;
	for (int side = CLIENT; side <= SERVER; side++) {
		kind = level->end[side].kind;
		needs->has_macvlan[side] |= kind == MACVLAN;
		if (kind != NOTHING)
			needs->last[side] = kind;
	}
}

static int overhead(const struct level *level)
{
	int ip = level->outer_family == AF_INET ? 20 : 40;

	switch (level->end[CLIENT].kind) {
	case VLAN:
		return 4;
	case VXLAN:
		return ip + 8 + 8 + 14;
	case IP6TNL:
		return ip + (level->variant ? 8 : 0);
	default:
		return ip;
	}
}

/* Both ends of a level get one MTU. Black holes come later. */
static void draw_mtus(struct hop *hop, int usual)
{
	int mtu = usual;
	bool spare_tag = true;

	for (int i = 0; i <= hop->top; i++) {
		struct level *level = &hop->level[i];
		enum kind kind = level->end[CLIENT].kind;

		if (kind >= VLAN) {
			/* Ethernet has room for one tag beyond its MTU. */
			if (kind != VLAN || !spare_tag)
				mtu -= overhead(level);
			spare_tag = false;
		}
		if ((!i || kind >= VLAN) && one_in(6))
			mtu = between(LEAST_MTU + (hop->top - i) * MOST_OVERHEAD,
				      i ? mtu : MOST_MTU);
		level->mtu = mtu;
	}
}

static void draw_hop(struct hop *hop, int family, int usual_mtu)
{
	struct needs needs = { .family = family };

	hop->top = between(0, MAX_STACK);
	for (int i = hop->top; i > 0; i--)
		draw_level(&hop->level[i], &needs);
	draw_mtus(hop, usual_mtu);
	hop->switched = one_in(2);
	for (int side = CLIENT; side <= SERVER; side++) {
		hop->level[0].end[side].kind = VETH;
		for (int i = 0; i <= hop->top; i++)
			draw_offloads(&hop->level[i].end[side]);
		hop->port[side].kind = VETH;
		draw_offloads(&hop->port[side]);
	}
}

static struct hop *own_hop(struct setup *setup, enum side side)
{
	return &setup->hop[side == CLIENT ? 0 : setup->hops - 1];
}

/* Any device that sends away from @side. */
static struct device *draw_sender(struct setup *setup, enum side side)
{
	for (;;) {
		struct hop *hop = &setup->hop[between(0, setup->hops - 1)];
		int i = between(hop->switched ? -1 : 0, hop->top);

		if (i < 0)
			return &hop->port[!side];
		if (hop->level[i].end[side].kind != NOTHING)
			return &hop->level[i].end[side];
	}
}

/* One flipped bit never passes a checksum, but it must meet one. So it has to be
 * flipped before any host records the packet as checked, and not in an IPv6 header,
 * where a changed protocol brings an ICMP error that rightly fails the call.
 */
static bool may_corrupt(struct setup *setup, enum side side)
{
	const struct hop *hop = own_hop(setup, side);

	for (int i = 1; i <= hop->top; i++)
		if (hop->level[i].outer_family == AF_INET6)
			return false;
	return setup->family == AF_INET;
}

static void draw_impairment(struct setup *setup)
{
	struct impairment *netem = &setup->impairment;
	int sides = between(1, 3);

	netem->seed = random_next(&state);
	netem->loss = one_in(3) ? 0 : between(1, 10);
	netem->duplicate = one_in(4) ? between(1, 10) : 0;
	netem->reorder = one_in(4) ? between(1, 25) : 0;
	if (netem->reorder || one_in(2))
		netem->delay_us = between(10, 2000);
	if (may_corrupt(setup, CLIENT) && may_corrupt(setup, SERVER) && one_in(3))
		netem->corrupt = between(1, 10);

	for (int side = CLIENT; side <= SERVER; side++) {
		if (!(sides & 1 << side))
			continue;
		if (netem->corrupt)
			own_hop(setup, side)->level[0].end[side].impaired = true;
		else
			draw_sender(setup, side)->impaired = true;
	}
}

static int near_multiple(int unit, int most)
{
	int size = unit * between(1, most);

	return size + between(-1, 1);
}

static uint32_t draw_size(struct setup *setup, enum side sender)
{
	const struct hop *hop = own_hop(setup, sender);
	int payload = hop->level[hop->top].mtu - DATA_HEADER -
		      (setup->family == AF_INET ? 20 : 40) - (setup->udp ? 8 : 0);
	int size;

	switch (between(0, 9)) {
	case 0:
		return one_in(3) ? HOMA_MAX_MESSAGE_LENGTH : 1;
	case 1 ... 2:
		return near_multiple(payload, 2);
	case 3 ... 4:
		return near_multiple(payload, 2 * HOMA_BPAGE_SIZE / payload);
	case 5 ... 6:
		return near_multiple(HOMA_BPAGE_SIZE, one_in(4) ? 15 : 2);
	default:
		size = between(1, HOMA_MAX_MESSAGE_LENGTH);
		return (size - 1) / (1 << between(0, 16)) + 1;
	}
}

/* Some messages go without a copy or land in place, and one is large. */
static void draw_lending(struct setup *setup)
{
	struct call *large = &setup->call[between(0, setup->calls - 1)];

	for (int i = 0; i < setup->calls; i++) {
		setup->call[i].zerocopy[CLIENT] = one_in(2);
		setup->call[i].zerocopy[SERVER] = one_in(2);
		setup->call[i].named = one_in(2);
	}
	if (one_in(2))
		large->request = between(HOMA_MAX_MESSAGE_LENGTH + 1, MOST_BYTES);
	else
		large->response = between(HOMA_MAX_MESSAGE_LENGTH + 1, MOST_BYTES);
}

static void draw_black_hole(struct setup *setup)
{
	struct hop *hop = &setup->hop[between(0, setup->hops - 1)];

	if (setup->hops > 1 && one_in(2)) {
		setup->silent = true;
		draw_mtus(hop, hop->level[0].mtu > 1500 ? 1500 : MOST_MTU);
		return;
	}
	hop->switched = true;
	hop->narrow_mtu = between(LEAST_MTU + hop->top * MOST_OVERHEAD, hop->level[0].mtu);
}

/* Protocol 146 has no ports, so only UDP can be published, or share an address. */
static void draw_obstacles(struct setup *setup)
{
	if (setup->hops > 1) {
		setup->masquerade = one_in(2);
		setup->router_calls = setup->udp && setup->masquerade && one_in(2);
		setup->published = setup->udp && one_in(2);
	}
	if (one_in(2))
		setup->host[CLIENT].firewall = between(DROPS, REJECTS);
	if (setup->udp && one_in(3))
		setup->host[SERVER].firewall = between(DROPS, REJECTS);
	if (one_in(2))
		draw_black_hole(setup);
	setup->change.obstacles = one_in(3);

	/* After a flush, a native server that speaks first takes NAT's one entry, or is refused. */
	setup->change.flush = one_in(3);
	if (!setup->udp && (setup->masquerade || setup->host[CLIENT].firewall == REJECTS))
		setup->change.flush = false;
}

void draw_setup(struct setup *setup, uint32_t seed, uint32_t number)
{
	int usual_mtu;

	memset(setup, 0, sizeof(*setup));
	state = (uint64_t)seed << 32 | number;
	setup->family = draw_family();
	setup->udp = one_in(2);
	setup->hops = one_in(2) ? 1 : one_in(4) ? MAX_HOPS : 2;
	usual_mtu = one_in(4) ? MOST_MTU : 1500;
	for (int i = 0; i < setup->hops; i++)
		draw_hop(&setup->hop[i], setup->family, usual_mtu);
	if (one_in(2))
		draw_impairment(setup);

	for (int side = CLIENT; side <= SERVER; side++) {
		setup->host[side].workers = between(1, MAX_WORKERS);
		setup->host[side].forks = one_in(2);
		setup->host[side].spray = one_in(2);
	}
	setup->shared_responses = one_in(2);
	setup->calls = between(MAX_CALLS / 2, MAX_CALLS);
	for (int i = 0; i < setup->calls; i++) {
		setup->call[i].request = draw_size(setup, CLIENT);
		setup->call[i].response = draw_size(setup, SERVER);
	}

	/* If most packets jump a long queue, the rest come after their calls have
	 * ended. Only such a copy can tempt a server to run a request again.
	 */
	if (setup->impairment.reorder && one_in(2)) {
		setup->impairment.reorder = 100 - setup->impairment.reorder;
		setup->impairment.delay_us *= 10;
	}
	if (one_in(2))
		draw_lending(setup);

	setup->inherits = one_in(2);
	setup->deadlines = one_in(2);
	setup->reuseport = one_in(2);
	setup->change.after = between(1, setup->calls / 2);
	setup->change.drain = setup->reuseport && setup->host[SERVER].workers > 1 && one_in(2);
	if (!one_in(3))
		draw_obstacles(setup);
}

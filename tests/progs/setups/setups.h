/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A set-up is a row of hosts: the client, any routers, and the server. A hop
 * joins each to the next, with a stack of devices on a veth at both its ends.
 * Whatever obstacles it has, they leave Homa a way.
 */
#ifndef SETUPS_H
#define SETUPS_H

#include <stdbool.h>
#include <stdint.h>

#include "homa.h"
#include "../kit/assertions.h"
#include "../kit/pattern.h"

#define COUNT(array)	((int)(sizeof(array) / sizeof((array)[0])))

#define MAX_HOPS	3
#define MAX_STACK	3
#define MAX_CALLS	12
#define MAX_WORKERS	3
#define NUM_FEATURES	10
#define MOST_BYTES	1500000
#define GRO		1U	/* the first of the features */
#define UDP_PORT	4146

/* These also name the ends of a hop, and the direction in which an end sends. */
enum side { CLIENT, SERVER };

/* From VLAN on, a device needs its like at the other end. */
enum kind { NOTHING, VETH, BRIDGE, BOND, MACVLAN, VLAN, VXLAN, IPIP, IP6TNL };

/* Bit N of @on and @off stands for features[N]. */
struct device {
	enum kind kind;
	unsigned int on, off;
	bool impaired;
};

struct level {
	struct device end[2];
	int mtu;
	int outer_family;	/* This is 0 except in tunnels. */
	bool variant;		/* See variants[] in describe.c. */
};

/* Level 0 is the veth. A switch divides it in two, and has a port toward each end. */
struct hop {
	int top;
	struct level level[MAX_STACK + 1];
	bool switched;
	struct device port[2];
	int narrow_mtu;		/* If not 0, the switch drops larger packets. */
};

/* The rates are percentages. */
struct impairment {
	int loss, duplicate, reorder, corrupt, delay_us;
	uint64_t seed;
};

/* What becomes of arrivals that belong to no connection. A server admits the UDP port. */
enum firewall { OPEN, DROPS, REJECTS };

struct host {
	int workers;
	bool forks, spray;
	enum firewall firewall;
};

/* These happen together, once @after calls have been answered. */
struct change {
	int after;
	bool obstacles;		/* Until then there is no firewall, and no narrow switch. */
	bool flush;		/* Every conntrack forgets its connections. */
	bool drain;		/* The first of the server's sockets drains. */
};

struct call {
	uint32_t request, response;
	bool zerocopy[2];	/* by sender */
	bool named;		/* the request names its response's buffer */
};

struct setup {
	int family;
	bool udp;
	int hops;
	struct hop hop[MAX_HOPS];
	struct impairment impairment;
	struct host host[2];
	bool inherits;		/* udp_port is set in the first namespace alone. */
	bool masquerade;	/* The first router hides the client, */
	bool router_calls;	/* and may make some of the calls itself. */
	bool published;		/* The last router passes its UDP port to the server. */
	bool silent;		/* No router says that a packet is too big. */
	struct change change;
	bool reuseport;		/* Each of the server's workers has its own socket. */
	bool deadlines;
	bool shared_responses;
	int calls;
	struct call call[MAX_CALLS];
};

/* draw.c */
extern const char *const features[NUM_FEATURES];
void draw_setup(struct setup *setup, uint32_t seed, uint32_t number);

/* describe.c */
extern const char *const kinds[];
void describe(const struct setup *setup);

/* network.c builds one network in each process, which ends with that process. */
void network_build(const struct setup *setup);
void network_narrow(const struct setup *setup);
uint64_t network_drops(void);

/* Host 0 is the client, and host @setup->hops the server. */
void network_enter(int host);
union homa_addr network_address(int hop, enum side side, uint16_t port);

/* obstacles.c */
void obstacles_build(const struct setup *setup);
void obstacles_change(const struct setup *setup);
union homa_addr obstacles_server_address(const struct setup *setup, uint16_t port);
bool obstacles_drop(const struct setup *setup);

/* Below, a check that fails lets the draw go on, with FAIL_LATER(). */

/* traffic.c */
void traffic_prepare(void);
void traffic_run(const struct setup *setup);

/* counters.c */
void counters_check(const struct setup *setup);

#endif /* SETUPS_H */

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Two real hosts, joined by a thread that forwards packets and misbehaves. */
#ifndef NETWORK_H
#define NETWORK_H

#include "packet.h"

#define CLIENT	1
#define SERVER	2
#define TWIN	3

struct faults {
	int loss, duplication, reordering, corruption;	/* percent */
	int type;	/* drops the first few of this type, then half */
	int mute;	/* drops everything from this node */
	int mtu;	/* answers larger packets with ICMP */
	int mtu_after;	/* once so many packets have passed */
};

extern struct host hosts[TWIN + 1];

/* With @udp, hosts encapsulate and protocol 146 does not get through. */
void network_start(bool udp);
void network_start_on(enum device device, bool udp);

/* Also restarts the count of packets that faults have hit. */
void network_set(struct faults faults);
long network_hits(void);

/* Replaces a host by a new one with the same addresses, and enters it. */
void network_reboot(int node);

/* Gives the node's addresses to @host, and returns the one that had them. */
struct host network_move(int node, struct host host);

/* From now on @host gets the server's packets too, and may answer them. */
void network_twin(struct host host);

/* Delivers every packet of every request once more. */
void network_replay(void);

/* Waits until neither host has an RPC, and enters the client. */
void network_settle(void);

#endif

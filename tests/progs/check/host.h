/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Hosts, which are network namespaces, and Homa sockets on the raw ABI. */
#ifndef HOST_H
#define HOST_H

#include <net/if.h>

#include "check.h"

#define SERVER_PORT	4000
#define UDP_PORT	4146
#define POOL_BYTES	(64 * HOMA_BPAGE_SIZE)
#define BAD_POINTER	((void *)8)

union address {
	struct sockaddr any;
	struct sockaddr_in in4;
	struct sockaddr_in6 in6;
};

/* Node N is 10.0.0.N and fd00::N; node 0 stands for the loopback address. */
#define LOOPBACK	0

union address address_of(int family, int node, int port);
int port_of(const union address *address);
bool same_address(const union address *a, const union address *b);

/* What a host's "wire" is. The model NIC's cable is a tap device. */
enum device { TUN, NIC, BONDED_NIC };

/* Both ends of a cable have this address, so that nobody needs ARP. */
#define CABLE_ADDRESS	"\x02\x02\x02\x02\x02\x02"

struct host {
	int node;
	int netns;
	int wire;	/* the far end of its device, "wire" */
	enum device device;
};

/* These leave the calling thread inside the host. */
struct host host_create(int node);
struct host host_create_on(int node, enum device device);
struct host host_bare(int node);
void host_enter(const struct host *host);
void host_destroy(struct host *host);
void host_join(const struct host *a, const struct host *b);

/* These act on the host that the calling thread is in. */
void device_ioctl(const char *device, unsigned long command, struct ifreq *ifr);
void set_mtu(const char *device, int mtu);
void set_link(const char *device, bool up);
int try_sysctl(const char *name, const char *value);
void set_sysctl(const char *name, long value);
long get_sysctl(const char *name);
long metric(const char *name);
long live_rpcs(void);

struct endpoint {
	int fd;
	int family;
	u8 *pool;
	size_t pool_bytes;
};

struct message {
	long length;
	struct homa_recvmsg_args args;
	union address from;
};

struct endpoint open_bare(int family);
struct endpoint open_client(int family);
struct endpoint open_server(int family, int port);
void add_pool(struct endpoint *end, size_t bytes);
void close_endpoint(struct endpoint *end);
int bind_to(const struct endpoint *end, int node, int port);
int local_port(const struct endpoint *end);
void set_int(const struct endpoint *end, int level, int name, int value);
void set_timeout(const struct endpoint *end, int name, long ms);
int poll_now(const struct endpoint *end);
long unread_bytes(const struct endpoint *end);
struct homa_info socket_info(const struct endpoint *end);
struct homa_rpc_info rpc_info(const struct endpoint *end, u64 id);
int abort_rpc(const struct endpoint *end, u64 id, int error);

/* Like the system calls, these return -1 and set errno. */
int send_args(const struct endpoint *end, const union address *to, const void *data,
	      size_t length, struct homa_sendmsg_args *args, int flags);
long recv_args(const struct endpoint *end, struct message *message, int flags);
long receive(const struct endpoint *end, struct message *message, u64 id, int flags);
int give_back(const struct endpoint *end, const struct message *message);

/* These must succeed. Requests carry pattern(tag), with the tag as cookie. */
u64 request(const struct endpoint *end, union address to, size_t length, u32 tag);
u64 request_private(const struct endpoint *end, union address to, size_t length, u32 tag);
void reply(const struct endpoint *end, const struct message *to, size_t length, u32 tag);
struct message take(const struct endpoint *end, size_t length, u32 tag);
void check_bytes(const struct endpoint *end, const struct message *message, size_t from,
		 const u8 *expected);

void start_echo(struct endpoint *server);
void echo(const struct endpoint *client, union address to, size_t length);

#endif

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The checks of another host. An unanswered Homa probe has many possible
 * causes, so we compare it with UDP probes. Where those leave several causes, we
 * name them all, and the place where they can be told apart.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <linux/homa_netlink.h>

#include "check_host.h"
#include "check_loss.h"
#include "check_nat.h"
#include "check_path.h"
#include "check_peers.h"
#include "cli.h"
#include "netlink.h"
#include "options.h"
#include "probe.h"
#include "report.h"
#include "rows.h"
#include "udp_probe.h"

/* The one that the manual suggests */
#define USUAL_UDP_PORT	4146

/* A little more than the module waits for a silent peer, by default */
#define PATIENCE_MS	10000

struct target {
	struct homa_socket *sock;
	union homa_addr host;
	struct udp_path udp;
	char name[ADDR_TEXT_SIZE];
	char carrier[32];	/* what a firewall must let through */
};

static void report_no_answer(const struct target *t)
{
	report(FAILED, "reach",
	       "%s answers neither Homa nor UDP: it is down, or a firewall "
	       "drops both, or drops ICMP errors",
	       t->name);
}

static void report_firewall(const struct target *t, bool own)
{
	report(FAILED, "reach", "%s: %s rejects %s; allow it there", t->name,
	       own ? "this host's own firewall" : "a firewall", t->carrier);
}

static void explain_udp(const struct target *t)
{
	enum udp_answer answer = udp_ask(&t->host, udp_port(), 2);

	if (answer == UDP_FORBIDDEN || answer == UDP_PROHIBITED)
		report_firewall(t, answer == UDP_FORBIDDEN);
	else if (answer == UDP_HOMA)
		report(FAILED, "reach",
		       "%s answers on %s, but not to the ports that the module calls from; if "
		       "its container was replaced, delete the old one's conntrack entries on "
		       "its host; behind NAT, a 1.0.0 module here needs net.homa.spray=0",
		       t->name, t->carrier);
	else if (udp_ask(&t->host, PROBE_PORT, 3) != UDP_SILENCE)
		report(FAILED, "reach",
		       "%s is up, but %s is blocked on the way; allow it in every firewall, and "
		       "see that any container to which it is forwarded is running",
		       t->name, t->carrier);
	else
		report_no_answer(t);
}

/* A firewall's silence looks just like NAT's, except on the host that translates. */
static void explain_native(const struct target *t, int error)
{
	enum udp_answer answer = udp_ask(&t->host, USUAL_UDP_PORT, 1);
	char remedy[CELL_SIZE] = "set net.homa.udp_port on all hosts";
	enum route_kind route = route_toward(&t->udp.source, &t->host);

	if (answer == UDP_HOMA)
		snprintf(remedy, sizeof(remedy),
			 "set net.homa.udp_port=%d here, where it is 0: that port answers",
			 USUAL_UDP_PORT);
	if (answer == UDP_SILENCE)
		answer = udp_ask(&t->host, PROBE_PORT, 3);

	if (answer == UDP_SILENCE)
		report_no_answer(t);
	else if (answer == UDP_FORBIDDEN)
		report(FAILED, "reach",
		       "%s does not answer, and this host's own firewall refuses even UDP to it; "
		       "allow %s there",
		       t->name, t->carrier);
	else if (error == EHOSTUNREACH)
		report_firewall(t, false);
	else if (route == ROUTE_FROM_CONTAINER)
		report(FAILED, "reach",
		       "%s is up, but does not answer this container natively. Behind masquerade "
		       "only one client at a time can call a server, and another may have that "
		       "place: 'homactl check' on this container's host tells. If not, %s is "
		       "filtered or meets DNAT. In every case, %s",
		       t->name, t->carrier, remedy);
	else
		report(FAILED, "reach",
		       "%s is up, but %s is blocked or translated on the way. Either a firewall "
		       "drops it, or it meets DNAT%s, which 'homactl check' shows on the host "
		       "that translates. Allow it in every firewall, or %s",
		       t->name, t->carrier,
		       route == ROUTE_DIRECT ? "" : " or a masquerade that another client is using",
		       remedy);
}

static uint64_t count_icmp_errors(void)
{
	static const char * const names[] = { "icmp_errors", NULL };
	uint64_t errors = 0;

	netlink_counters(names, &errors);
	return errors;
}

/* The module reports some ICMP errors only when it gives up, so those are worth the wait. */
static int probe_host(const struct target *t)
{
	uint64_t errors = count_icmp_errors();
	int error = probe(t->sock, &t->host, 1, options.timeout_ms);

	if (error == ETIMEDOUT && count_icmp_errors() > errors)
		error = probe(t->sock, &t->host, 1, PATIENCE_MS);
	return error;
}

static bool check_reach(const struct target *t)
{
	const char *mismatch = udp_mismatch(&t->host);
	int error;

	if (mismatch) {
		report(FAILED, "reach", "%s: %s", t->name, mismatch);
		return false;
	}
	error = probe_host(t);
	if (!error)
		return true;
	if (error != ETIMEDOUT && error != EHOSTUNREACH)
		report(FAILED, "reach", "%s: %s", t->name, homa_strerror(error));
	else if (udp_port())
		explain_udp(t);
	else if (!report_own_clash(&t->host))
		explain_native(t, error);
	return false;
}

static void check_mtu(const struct target *t)
{
	int largest = udp_path_largest(&t->udp);
	int mtu = udp_path_mtu(&t->udp);

	if (largest >= mtu)
		report(OK, "mtu", "packets of %d bytes reach %s", mtu, t->name);
	else if (largest && module_adapts())
		report(NOTE, "mtu",
		       "MTU mismatch: packets of %d bytes to %s vanish, while those of %d "
		       "arrive. Homa finds that out by itself, which delays its first long "
		       "message, and smaller packets cost more CPU; give hosts and switches "
		       "one MTU",
		       mtu, t->name, largest);
	else if (largest)
		report(FAILED, "mtu",
		       "MTU mismatch: this host sends packets of %d bytes to %s, "
		       "which vanish, while those of %d arrive; give hosts and "
		       "switches one MTU, or lower it here with 'ip link set DEVICE "
		       "mtu %d'",
		       mtu, t->name, largest, largest);
	else
		report(WARNING, "mtu",
		       "not tested, since %s does not answer UDP port %d; try "
		       "'homa_test client'",
		       t->name, udp_port() ?: PROBE_PORT);
}

static void check_server(const struct target *t, uint16_t port)
{
	union homa_addr server = t->host;
	char name[ADDR_TEXT_SIZE];
	int error;

	addr_set_port(&server, port);
	addr_text(&server, name);
	error = probe(t->sock, &server, 1, options.timeout_ms);
	if (!error)
		report(OK, "server", "%s answers", name);
	else if (error == ETIMEDOUT)
		report(FAILED, "server",
		       "%s does not answer, though its host does: it is stuck, its buffer "
		       "pool is full, or something blocks %s to that port or on the way "
		       "back; run 'homactl check' there, with this host's name",
		       name, t->carrier);
	else if (error == ENOTCONN)
		report(FAILED, "server",
		       "%s: %s. A server in a container needs net.homa.udp_port on all "
		       "hosts, and that UDP port published",
		       name, homa_strerror(error));
	else
		report(FAILED, "server", "%s: %s", name, homa_strerror(error));
}

static json_object *find_peer(json_object *peers, const struct target *t)
{
	json_object *peer;

	/* The module shows no scope with a link-local address. */
	for_each_row(peer, peers)
		if (text_is(peer, "peer_address", strndupa(t->name, strcspn(t->name, "%"))))
			return peer;
	return NULL;
}

static void check_reached(const struct target *t, uint16_t port, json_object *known)
{
	json_object *peers = netlink_dump(HOMA_CMD_GET_PEERS), *peer = find_peer(peers, t);

	if (!peers)
		report(OK, "reach", "%s answers", t->name);
	else if (get(peer, "version"))
		report(OK, "reach", "%s runs Homa, and requests reach it", t->name);
	else
		report(WARNING, "reach",
		       "%s answers only by ICMP: it runs an old release or another "
		       "implementation, or else a firewall rejects %s",
		       t->name, t->carrier);
	if (get(peer, "translated") && !get(find_peer(known, t), "translated"))
		note_translation(t->name, 1);
	if (port)
		check_server(t, port);
	check_mtu(t);
	if (get_number(peer, "version") >= 2)
		check_path_loss(t->sock, &t->host);
	else if (peers)
		report(NOTE, "loss", "not measured, since %s answers probes only by ICMP", t->name);
	json_object_put(peers);
}

void check_path(union homa_addr host, json_object *known)
{
	struct target t = { .host = host, .carrier = "IP protocol 146" };

	addr_set_port(&t.host, 0);
	addr_text(&t.host, t.name);
	if (udp_port())
		snprintf(t.carrier, sizeof(t.carrier), "UDP port %u", udp_port());

	if (udp_path_open(&t.udp, &t.host, udp_port() ?: PROBE_PORT)) {
		report(FAILED, "reach", "%s: %s", t.name, homa_strerror(errno));
		return;
	}
	check_devices(&t.udp.source);
	t.sock = open_socket(host.sa.sa_family, 0, 0);
	if (check_reach(&t))
		check_reached(&t, addr_port(&host), known);
	homa_close(t.sock);
	close(t.udp.fd);
}

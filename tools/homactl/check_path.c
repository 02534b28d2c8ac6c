// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The checks of another host. An unanswered Homa probe has many possible
 * causes, so we compare it with a UDP probe that should draw the same ICMP
 * error.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "check_host.h"
#include "check_path.h"
#include "cli.h"
#include "probe.h"
#include "report.h"
#include "udp_probe.h"

struct target {
	struct homa_socket *sock;
	union homa_addr host;
	struct udp_path udp;
	char name[ADDR_TEXT_SIZE];
	char carrier[32];	/* what a firewall must let through */
};

static bool check_reach(struct target *t)
{
	const char *mismatch = udp_mismatch(&t->host);
	int error;

	if (mismatch) {
		report(FAILED, "reach", "%s: %s", t->name, mismatch);
		return false;
	}
	error = probe(t->sock, &t->host, 1);
	if (!error)
		report(OK, "reach", "%s runs Homa, and requests reach it", t->name);
	else if (error != ETIMEDOUT && error != EHOSTUNREACH)
		report(FAILED, "reach", "%s: %s", t->name, homa_strerror(error));
	else if (udp_path_answers(&t->udp, 3))
		report(FAILED, "reach",
		       "%s is up, but %s is blocked on the way; allow it in every "
		       "firewall%s",
		       t->name, t->carrier,
		       udp_port() ? "" : ", or set net.homa.udp_port on all hosts");
	else
		report(FAILED, "reach",
		       "%s answers neither Homa nor UDP: it is down, or a firewall "
		       "drops both, or drops ICMP errors",
		       t->name);
	return !error;
}

static void check_mtu(const struct target *t)
{
	int largest = udp_path_largest(&t->udp);
	int mtu = udp_path_mtu(&t->udp);

	if (largest >= mtu)
		report(OK, "mtu", "packets of %d bytes reach %s", mtu, t->name);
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
		       t->name, PROBE_PORT);
}

static void check_server(const struct target *t, uint16_t port)
{
	union homa_addr server = t->host;
	char name[ADDR_TEXT_SIZE];
	int error;

	addr_set_port(&server, port);
	addr_text(&server, name);
	error = probe(t->sock, &server, 1);
	if (!error)
		report(OK, "server", "%s answers", name);
	else if (error == ETIMEDOUT)
		report(FAILED, "server",
		       "%s does not answer: it is stuck, its buffer pool is full, or a "
		       "firewall blocks %s to that port or on the way back; run "
		       "'homactl check' there, with this host's name",
		       name, t->carrier);
	else
		report(FAILED, "server", "%s: %s", name, homa_strerror(error));
}

void check_path(union homa_addr host)
{
	struct target t = { .host = host, .carrier = "IP protocol 146" };

	addr_set_port(&t.host, 0);
	addr_text(&t.host, t.name);
	if (udp_port())
		snprintf(t.carrier, sizeof(t.carrier), "UDP port %u", udp_port());

	if (udp_path_open(&t.udp, &t.host, PROBE_PORT)) {
		report(FAILED, "reach", "%s: %s", t.name, homa_strerror(errno));
		return;
	}
	check_devices(&t.udp.source);
	t.sock = open_socket(host.sa.sa_family, 0, 0);
	if (check_reach(&t)) {
		if (addr_port(&host))
			check_server(&t, addr_port(&host));
		check_mtu(&t);
	}
	homa_close(t.sock);
	close(t.udp.fd);
}

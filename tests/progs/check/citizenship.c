// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Homa obeys the policies that an operator sets for any socket or packet. */
#include <sys/syscall.h>

#include "cgroup.h"
#include "script.h"

#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nfnetlink_queue.h>
#include <linux/netlink.h>

#define SUITE "citizenship"

static struct endpoint client, server;
static struct host near, far;
static union address to;

static void start_pair(int family)
{
	far = host_bare(2);
	near = host_bare(1);
	host_join(&near, &far);
	client = open_client(family);
	host_enter(&far);
	server = open_server(family, SERVER_PORT);
	to = address_of(family, 2, SERVER_PORT);
}

/* The request is tried several times, but the server never sees it. */
static void check_blocked(void)
{
	struct homa_sendmsg_args args = {};
	struct message message;

	if (send_args(&client, &to, "x", 1, &args, 0) < 0)
		CHECK_EQ(errno, EPERM);
	sleep_ms(500);
	CHECK_ERRNO(receive(&server, &message, 0, MSG_DONTWAIT), EAGAIN);
	OK(abort_rpc(&client, 0, 0));
}

static void check_passes(void)
{
	struct message held;

	request(&client, to, 30000, 1);
	held = take(&server, 30000, 1);
	reply(&server, &held, 30000, 2);
	take(&client, 30000, 2);
}

TEST_FAMILIES(low_ports_need_privilege)
{
	struct endpoint end;

	host_bare(1);
	end = open_bare(variant);
	OK(bind_to(&end, LOOPBACK, 80));
	OK(write_file("/proc/sys/net/ipv4/ip_unprivileged_port_start", "2000"));
	OK(setuid(NOBODY));
	end = open_bare(variant);
	CHECK_ERRNO(bind_to(&end, LOOPBACK, 1999), EACCES);
	OK(bind_to(&end, LOOPBACK, 2000));
}

/* Attaches a program that always gives @verdict, in place of any before it. */
static void set_verdict(enum bpf_prog_type type, enum bpf_attach_type hook, int verdict)
{
	struct bpf_insn program[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = verdict },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	union bpf_attr attr;
	int fd;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = type;
	attr.expected_attach_type = hook;
	attr.insns = (uintptr_t)program;
	attr.insn_cnt = ARRAY_SIZE(program);
	attr.license = (uintptr_t)"GPL";
	fd = OK(syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr)));
	memset(&attr, 0, sizeof(attr));
	attr.target_fd = OK(open(cgroup_file("."), O_RDONLY));
	attr.attach_bpf_fd = fd;
	attr.attach_type = hook;
	OK(syscall(SYS_bpf, BPF_PROG_ATTACH, &attr, sizeof(attr)));
}

TEST_FAMILIES(cgroup_programs_filter_packets_and_binds)
{
	static const enum bpf_attach_type hooks[] = {
		BPF_CGROUP_INET_INGRESS, BPF_CGROUP_INET_EGRESS,
	};
	enum bpf_attach_type bind_hook = variant == AF_INET ? BPF_CGROUP_INET4_BIND :
							      BPF_CGROUP_INET6_BIND;

	join_cgroup();
	start_pair(variant);
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++) {
		set_verdict(BPF_PROG_TYPE_CGROUP_SKB, hooks[i], 0);
		check_blocked();
		set_verdict(BPF_PROG_TYPE_CGROUP_SKB, hooks[i], 1);
		check_passes();
	}
	set_verdict(BPF_PROG_TYPE_CGROUP_SOCK_ADDR, bind_hook, 0);
	CHECK_ERRNO(bind_to(&server, LOOPBACK, 5000), EPERM);
	set_verdict(BPF_PROG_TYPE_CGROUP_SOCK_ADDR, bind_hook, 1);
	OK(bind_to(&server, LOOPBACK, 5000));
}

static void keep_bytes(u32 count)
{
	struct sock_filter keep = BPF_STMT(BPF_RET | BPF_K, count);
	struct sock_fprog program = { 1, &keep };

	OK(setsockopt(server.fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)));
}

TEST(a_socket_filter_may_drop_or_trim)
{
	start_pair(AF_INET);
	keep_bytes(0);
	check_blocked();
	keep_bytes(10);
	check_blocked();

	/* What is trimmed is missing, not garbage. */
	keep_bytes(DATA_HEADER + 100);
	request(&client, to, 3000, 3);
	WAIT_FOR(metric("packets_rcvd_DATA") >= 3);
	sleep_ms(100);
	keep_bytes(ALL_ONES);
	take(&server, 3000, 3);
}

/* Such an ack ends an RPC on a socket other than the packet's own. */
static bool ack_by_way_of_another_port(const struct call *acked)
{
	struct call carrier = script_call(2, 100);
	struct packet packet;

	carrier.host_port = 5000;
	packet = data_packet(&carrier, 0, 100);
	packet.h.data.ack_id = acked->id;
	packet.h.data.ack_port = SERVER_PORT;
	inject(packet);
	return !socket_info(&server).num_rpcs;
}

TEST(an_ack_must_pass_the_filters_of_the_socket_that_it_is_for)
{
	struct call call = script_call(2, 100);

	script_start(AF_INET);
	open_server(AF_INET, 5000);
	join_cgroup();
	server = open_server(AF_INET, SERVER_PORT);
	send_range(&call, 0, 100);

	keep_bytes(0);
	CHECK(!ack_by_way_of_another_port(&call));
	set_int(&server, SOL_SOCKET, SO_DETACH_FILTER, 0);
	set_verdict(BPF_PROG_TYPE_CGROUP_SKB, BPF_CGROUP_INET_INGRESS, 0);
	CHECK(!ack_by_way_of_another_port(&call));
	set_verdict(BPF_PROG_TYPE_CGROUP_SKB, BPF_CGROUP_INET_INGRESS, 1);
	OK(setsockopt(server.fd, SOL_SOCKET, SO_BINDTODEVICE, "lo", 2));
	CHECK(!ack_by_way_of_another_port(&call));
	OK(setsockopt(server.fd, SOL_SOCKET, SO_BINDTODEVICE, "", 0));
	CHECK(ack_by_way_of_another_port(&call));
}

static void set_rule(const char *hook, const char *rule)
{
	shell("exec nft 'flush ruleset; add table inet t; add chain inet t c { %s %s %s }; %s %s'",
	      "type filter hook", hook, "priority 0;", "add rule inet t c", rule);
}

TEST_FAMILIES(netfilter_sees_packets_with_their_mark_and_owner)
{
	start_pair(variant);
	set_rule("input", "meta l4proto 146 th dport 4000 drop");
	check_blocked();
	set_rule("input", "meta l4proto 146 th dport 4001 drop");
	host_enter(&near);
	set_rule("output", "meta mark 7 meta skuid 0 drop");
	check_passes();
	set_int(&client, SOL_SOCKET, SO_MARK, 7);
	check_blocked();
}

/* About queue 0; each message that we use or read starts with 8 bytes of value. */
struct queue_message {
	struct nlmsghdr header;
	struct nfgenmsg queue;
	struct nlattr attribute;
	u32 value[2];
};

static atomic_int packets_queued;
static int queue_fd;

static void tell_queue(int type, int attribute, const void *value, size_t length)
{
	struct queue_message message = {
		.header = { sizeof(message), NFNL_SUBSYS_QUEUE << 8 | type, NLM_F_REQUEST },
		.attribute = { NLA_HDRLEN + sizeof(message.value), attribute },
	};

	memcpy(message.value, value, length);
	OK(send(queue_fd, &message, sizeof(message), 0));
}

static void *accept_queued(void *unused)
{
	struct nfqnl_msg_verdict_hdr verdict = { htonl(NF_ACCEPT) };
	struct queue_message packet;

	while (recv(queue_fd, &packet, sizeof(packet), 0) == sizeof(packet)) {
		CHECK_EQ(packet.attribute.nla_type, NFQA_PACKET_HDR);
		verdict.id = packet.value[0];
		packets_queued++;
		tell_queue(NFQNL_MSG_VERDICT, NFQA_VERDICT_HDR, &verdict, sizeof(verdict));
	}
	return NULL;
}

/* The queue segments batches, before they have been given a device. */
TEST_FAMILIES(netfilter_may_queue_packets_to_a_program)
{
	struct nfqnl_msg_config_cmd attach = { NFQNL_CFG_CMD_BIND };
	struct nfqnl_msg_config_params mode = { .copy_mode = NFQNL_COPY_META };

	start_pair(variant);
	set_sysctl("udp_port", UDP_PORT);
	host_enter(&near);
	queue_fd = OK(socket(AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER));
	/* If our thread falls behind, packets are lost, which must not stop it. */
	OK(setsockopt(queue_fd, SOL_NETLINK, NETLINK_NO_ENOBUFS, &(int){ 1 }, sizeof(int)));
	tell_queue(NFQNL_MSG_CONFIG, NFQA_CFG_CMD, &attach, sizeof(attach));
	tell_queue(NFQNL_MSG_CONFIG, NFQA_CFG_PARAMS, &mode, sizeof(mode));
	spawn(accept_queued, NULL);
	set_rule("output", "queue num 0");
	check_passes();
	set_sysctl("udp_port", UDP_PORT);
	check_passes();
	CHECK(packets_queued >= 2 * 30000 / 1500);
}

TEST_FAMILIES(the_mark_chooses_the_route)
{
	start_pair(variant);
	host_enter(&near);
	shell("exec ip -%d rule add fwmark 7 prohibit", variant == AF_INET ? 4 : 6);
	check_passes();
	/* The socket keeps the route of its last packet. */
	request(&client, to, 1, 1);
	set_int(&client, SOL_SOCKET, SO_MARK, 7);
	CHECK_ERRNO(send_args(&client, &to, "x", 1, &(struct homa_sendmsg_args){}, 0), EACCES);
	take(&server, 1, 1);
	set_int(&client, SOL_SOCKET, SO_MARK, 0);
	check_passes();
}

static void bind_to_device(const struct endpoint *end, const char *name)
{
	OK(setsockopt(end->fd, SOL_SOCKET, SO_BINDTODEVICE, name, strlen(name)));
}

TEST_FAMILIES(a_bound_device_excludes_others)
{
	start_pair(variant);
	bind_to_device(&server, "lo");
	check_blocked();
	bind_to_device(&server, "wire");
	bind_to_device(&client, "wire");
	check_passes();
	/* The socket keeps the route of its last packet. */
	request(&client, to, 1, 1);
	bind_to_device(&client, "lo");
	send_args(&client, &to, "x", 1, &(struct homa_sendmsg_args){}, 0);
	take(&server, 1, 1);
	sleep_ms(500);
	CHECK_EQ(poll_now(&server) & POLLIN, 0);
}

/* Both directions, for protocol 146 alone. */
static void require_esp(int family, int node)
{
	const char *prefix = family == AF_INET ? "10.0.0." : "fd00::";
	FILE *ip = popen("exec ip -batch -", "w");

	CHECK(ip);
	for (int from = 1; from <= 2; from++) {
		char ends[64];

		snprintf(ends, sizeof(ends), "src %s%d dst %s%d", prefix, from, prefix, 3 - from);
		fprintf(ip, "xfrm state add %s proto esp spi %d enc cbc(aes) 0x%032x\n",
			ends, 256 + from, from);
		fprintf(ip, "xfrm policy add %s proto 146 dir %s tmpl proto esp\n",
			ends, from == node ? "out" : "in");
	}
	CHECK_EQ(pclose(ip), 0);
}

TEST_FAMILIES(required_esp_refuses_clear_packets)
{
	start_pair(variant);
	check_passes();
	require_esp(variant, 2);
	check_blocked();
	host_enter(&near);
	require_esp(variant, 1);
	check_passes();
}

TEST(unsent_messages_are_charged_to_the_cgroup)
{
	long before;

	script_start(AF_INET);
	join_cgroup();
	client = open_client(AF_INET);
	before = memory_current();
	for (int i = 0; i < 16; i++)
		script_serve(&client, 2, MEGABYTE);
	CHECK_IN(memory_current() - before, 15 * MEGABYTE, 20 * MEGABYTE);
	OK(abort_rpc(&client, 0, 0));
	WAIT_FOR((drain(), memory_current() - before < 3 * MEGABYTE));
}

TEST(a_full_cgroup_refuses_messages)
{
	union address silent = address_of(AF_INET, 2, SERVER_PORT);
	const u8 *data = pattern(0);
	char limit[32];
	int sent = 0;

	script_start(AF_INET);
	join_cgroup();
	client = open_client(AF_INET);
	snprintf(limit, sizeof(limit), "%ld", memory_current() + 8 * MEGABYTE);
	OK(write_file(cgroup_file("memory.max"), limit));
	while (!send_args(&client, &silent, data, MEGABYTE, &(struct homa_sendmsg_args){}, 0))
		CHECK_IN(++sent, 1, 12);
	CHECK_EQ(errno, ENOMEM);
	OK(abort_rpc(&client, 0, 0));
	CHECK_IN(sent, 5, 12);
	WAIT_FOR((drain(), !send_args(&client, &silent, data, MEGABYTE,
				      &(struct homa_sendmsg_args){}, 0)));
}

/* The packets come from outside the cgroup, as they would from a network. */
TEST(unread_packets_are_charged_to_the_cgroup)
{
	long before;

	script_start(AF_INET);
	join_cgroup();
	server = open_server(AF_INET, SERVER_PORT);
	leave_cgroup();
	before = memory_current();
	for (int i = 0; i < 3; i++) {
		struct call call = script_call(2, MEGABYTE);

		send_range(&call, 0, MEGABYTE);
	}
	CHECK_IN(memory_current() - before, 2 * MEGABYTE, 20 * MEGABYTE);
	close_endpoint(&server);
	WAIT_FOR(memory_current() - before < MEGABYTE);
}

TEST_FAMILIES(only_the_peer_called_can_answer)
{
	struct message message;
	struct call call;

	script_start(variant);
	client = open_client(variant);
	set_sysctl("unsched_bytes", 2000);
	call = script_serve(&client, 2, 10000);
	call.length = 50;
	for (int i = 0; i < 2; i++) {
		struct call other = call;
		struct packet finished;

		other.node += i;
		other.port += !i;
		other.length = 60;
		other.version = 1;
		send_grant(&other, 10000, 0);
		send_resend(&other, 0, 10000, 0);
		send_range(&other, 0, 60);
		finished = control_packet(&other, RPC_UNKNOWN);
		finished.h.flags |= FLAG_FINISHED;
		inject(finished);
	}
	CHECK_ERRNO(receive(&client, &message, 0, MSG_DONTWAIT), EAGAIN);
	CHECK_IN(rpc_info(&client, call.id - 1).tx_granted, 1, 9999);
	send_grant(&call, 10000, 0);
	send_range(&call, 0, 50);
	take(&client, 50, 50);
}

TEST_FAMILIES(a_required_checksum_refuses_plain_packets)
{
	struct message message;
	struct call call;

	script_start(variant);
	server = open_server(variant, SERVER_PORT);
	call = script_call(2, 100);
	send_range(&call, 0, 100);
	take(&server, 100, 100);
	set_sysctl("require_checksum", 1);
	call = script_call(2, 200);
	send_range(&call, 0, 200);
	CHECK_ERRNO(receive(&server, &message, 0, MSG_DONTWAIT), EAGAIN);
	call.version = 1;
	send_range(&call, 0, 200);
	take(&server, 200, 200);
}

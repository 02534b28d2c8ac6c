// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The rig's model NIC has the properties that it claims. The cases that read the
 * time need the instruction clock and the stock kernel.
 */
#include <net/ethernet.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/uio.h>

#include "packet.h"

#include <linux/ethtool.h>
#include <linux/filter.h>
#include <linux/if_packet.h>
#include <linux/sockios.h>
#include <linux/virtio_net.h>

#define SUITE "modelnic"

#define QUEUES		4
#define RING		1024
#define HERE		1
#define THERE		2
#define PORT		7000
#define UDP_HEADERS	42	/* with Ethernet and IPv4 */

/* A queue's counters, in the order of "ethtool -S". */
enum {
	TX_FRAMES, TX_BYTES, TX_STOPS, TX_INTERRUPTS, RX_FRAMES, RX_DROPS, RX_INTERRUPTS,
	TX_UDP_BATCHES, COUNTERS
};

static struct host host;
static int family;

static void start(int mbps)
{
	struct ethtool_cmd link = { ETHTOOL_SSET, .speed = mbps, .duplex = DUPLEX_FULL };

	family = variant ?: AF_INET;
	host = host_create_on(HERE, NIC);
	device_ioctl("wire", SIOCETHTOOL, &(struct ifreq){ .ifr_data = (void *)&link });
	OK(unshare(CLONE_NEWNS));
	OK(mount("sysfs", "/sys", "sysfs", 0, NULL));
}

static long counter(int queue, int which)
{
	u64 stats[1 + QUEUES * COUNTERS] = { ETHTOOL_GSTATS };

	device_ioctl("wire", SIOCETHTOOL, &(struct ifreq){ .ifr_data = (void *)stats });
	return stats[1 + queue * COUNTERS + which];
}

static long total(int which)
{
	return counter(0, which) + counter(1, which) + counter(2, which) + counter(3, which);
}

static const char *queue_file(const char *format, int queue)
{
	static char path[96] = "/sys/class/net/wire/queues/";

	snprintf(strstr(path, "queues/") + strlen("queues/"), 64, format, queue);
	return path;
}

static void set_queues(const char *format, const char *value)
{
	for (int queue = 0; queue < QUEUES; queue++)
		OK(write_file(queue_file(format, queue), value));
}

/* This takes effect with a ring's next completion. */
static void lift_bql(void)
{
	set_queues("tx-%d/byte_queue_limits/limit_min", "max");
}

static long bytes_on_ring(int queue)
{
	return read_number(queue_file("tx-%d/byte_queue_limits/inflight", queue), "");
}

/* From now on the NIC's polls run only while this thread sleeps. */
static void starve_polls(void)
{
	OK(write_file("/sys/class/net/wire/threaded", "1"));
	sleep_ms(1);
	OK(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
}

static void set_option(int fd, int level, int name, int value)
{
	OK(setsockopt(fd, level, name, &value, sizeof(value)));
}

static int open_sender(int type)
{
	union address to = address_of(family, THERE, PORT);
	int fd = OK(socket(family, type, 0));

	set_option(fd, SOL_SOCKET, SO_SNDBUFFORCE, 16 * MEGABYTE);
	OK(connect(fd, &to.any, sizeof(to)));
	return fd;
}

static int open_receiver(int type)
{
	union address address = address_of(family, HERE, PORT);
	int fd = OK(socket(family, type, 0));

	OK(bind(fd, &address.any, sizeof(address)));
	return fd;
}

static int open_capture(const char *device)
{
	struct sockaddr_ll address = { AF_PACKET, htons(ETH_P_ALL), if_nametoindex(device) };
	int fd = OK(socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK, 0));

	set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, 16 * MEGABYTE);
	set_option(fd, SOL_SOCKET, SO_TIMESTAMP, 1);
	OK(bind(fd, (void *)&address, sizeof(address)));
	return fd;
}

static long next_length(int capture)
{
	u8 first;

	return recv(capture, &first, 1, MSG_TRUNC);
}

static void send_bytes(int fd, int length)
{
	CHECK_EQ(send(fd, pattern(1), length, 0), length);
}

static int bytes_held(int fd)
{
	int bytes;

	OK(ioctl(fd, SIOCOUTQ, &bytes));
	return bytes;
}

static struct frame next_frame(void)
{
	struct frame frame;

	CHECK(frame_read(&host, &frame, 1000));
	CHECK(frame.size <= 1500);
	return frame;
}

static int ip_length(void)
{
	return family == AF_INET ? 20 : 40;
}

/* Swapping the addresses, which differ in their last byte, keeps every checksum. */
static void reflect(struct frame frame)
{
	frame.bytes[ip_length() - 1] = HERE;
	frame.bytes[ip_length() - (family == AF_INET ? 5 : 17)] = THERE;
	frame_write(&host, &frame);
}

/* Returns a UDP socket whose packets take that ring, and leaves the NIC idle. */
static int open_on_ring(int queue)
{
	for (int tries = 0; tries < 200; tries++) {
		long before = counter(queue, TX_FRAMES);
		int fd = open_sender(SOCK_DGRAM);

		send_bytes(fd, 1);
		next_frame();
		WAIT_FOR(!bytes_held(fd));
		if (counter(queue, TX_FRAMES) > before)
			return fd;
		close(fd);
	}
	FAIL("no flow takes ring %d", queue);
}

TEST(one_cpu_has_all_four_queues)
{
	start(0);
	for (int queue = 0; queue < QUEUES; queue++) {
		CHECK_EQ(read_number(queue_file("tx-%d/xps_cpus", queue), ""), 1);
		open_on_ring(queue);
	}
	CHECK_ERRNO(access(queue_file("tx-%d", QUEUES), F_OK), ENOENT);
}

TEST(lone_frame_leaves_at_once_and_is_held)
{
	struct frame frame;
	long sent_us;
	int fd;

	start(1);
	fd = open_sender(SOCK_DGRAM);
	sent_us = now_us();
	send_bytes(fd, 1000 - UDP_HEADERS);
	CHECK(frame_read(&host, &frame, 0));
	while (bytes_held(fd))
		CHECK(now_us() - sent_us < 9000);
	CHECK(now_us() - sent_us >= 8000);
}

/* The frames take 30 ms, which spans three stalls of the completions. */
TEST(wire_keeps_its_rate_and_never_stalls)
{
	long first_us = 0, last_us = 0, us;
	struct timeval stamp;
	int fd, capture;

	start(200);
	lift_bql();
	fd = open_on_ring(0);
	capture = open_capture("cable");
	/* The kernel takes a moment to start stamping packets. */
	sleep_ms(10);
	for (int i = 0; i <= 750; i++)
		send_bytes(fd, 1000 - UDP_HEADERS);
	WAIT_FOR(!bytes_held(fd));
	for (int i = 0; i <= 750; i++) {
		char control[CMSG_SPACE(sizeof(stamp))] = {};
		struct msghdr msg = { .msg_control = control, .msg_controllen = sizeof(control) };

		OK(recvmsg(capture, &msg, 0));
		memcpy(&stamp, CMSG_DATA(CMSG_FIRSTHDR(&msg)), sizeof(stamp));
		us = stamp.tv_sec * 1000000 + stamp.tv_usec;
		first_us = first_us ?: us;
		CHECK_IN(us - (last_us ?: us), 0, 100);
		last_us = us;
	}
	CHECK_IN(last_us - first_us, 30000 - 15, 30000 + 15);
}

TEST(rings_take_turns_by_frame)
{
	int fds[QUEUES];

	start(1);
	for (int queue = 0; queue < QUEUES; queue++) {
		fds[queue] = open_on_ring(queue);
		set_option(fds[queue], SOL_UDP, UDP_SEGMENT, 100 + queue);
	}
	for (int queue = 0; queue < QUEUES; queue++)
		send_bytes(fds[queue], 5 * (100 + queue));
	for (int i = 0; i < 5 * QUEUES; i++)
		CHECK_EQ(next_frame().size, 28 + 100 + i % QUEUES);
}

/* The first frame takes 12 ms, so nothing completes while the rest are sent. */
static int overfill_ring(void)
{
	int fd = open_on_ring(0);

	send_bytes(fd, 1500 - UDP_HEADERS);
	for (int i = 0; i < RING + 10; i++)
		send_bytes(fd, 100 - UDP_HEADERS);
	return fd;
}

TEST(bql_keeps_a_ring_short)
{
	start(1);
	overfill_ring();
	CHECK_IN(bytes_on_ring(0), 1500, 3000);
}

TEST(transmit_ring_holds_1024)
{
	int fd;

	start(1);
	lift_bql();
	fd = overfill_ring();
	CHECK_EQ(bytes_on_ring(0), 1500 + (RING - 1) * 100);
	CHECK_EQ(counter(0, TX_STOPS), 1);
	WAIT_FOR(!bytes_held(fd));
	for (int i = 0; i <= RING + 10; i++)
		next_frame();
}

/* Of 100 ms, 3 are stalled and the rest hold 3,031 ticks. A busy CPU may miss a few. */
TEST(completions_tick_and_stall)
{
	int fd, completions = 0, stalls = 0;
	long end_us, sent_us;

	start(0);
	fd = open_sender(SOCK_DGRAM);
	for (end_us = now_us() + 100000; (sent_us = now_us()) < end_us; completions++) {
		long took_us;

		send_bytes(fd, 1);
		while (bytes_held(fd))
			CHECK(now_us() - sent_us < 350);
		took_us = now_us() - sent_us;
		stalls += took_us > 285;
	}
	CHECK_IN(completions, 2990, 3045);
	CHECK_EQ(stalls, 10);
}

static struct frame udp_frame(int length)
{
	send_bytes(open_sender(SOCK_DGRAM), length);
	return next_frame();
}

/* IP drops these frames at once, so they can be written faster than one in 8 us. */
TEST(receive_interrupts_are_moderated)
{
	struct frame frame = { .size = 60 };
	long took_us;

	start(0);
	frame_write(&host, &frame);
	CHECK_EQ(total(RX_INTERRUPTS), 1);
	sleep_ms(1);
	took_us = -now_us();
	for (int i = 0; i < 2000; i++)
		frame_write(&host, &frame);
	took_us += now_us();
	CHECK(took_us / 8 < 1800);
	CHECK_IN(total(RX_INTERRUPTS), took_us / 12, took_us / 8 + 3);
}

TEST(receive_ring_holds_1024)
{
	struct frame frame;

	start(0);
	frame = udp_frame(1);
	starve_polls();
	for (int i = 0; i < RING + 10; i++)
		frame_write(&host, &frame);
	CHECK_EQ(total(RX_FRAMES), RING);
	CHECK_EQ(total(RX_DROPS), 10);
}

static void set_protocol(struct frame *frame, int protocol)
{
	frame->bytes[family == AF_INET ? 9 : 6] = protocol;
	frame->bytes[ip_length() + 12] = 5 << 4;	/* TCP's header length */
}

static int rings_for_many_ports(struct frame frame, int protocol)
{
	long before[QUEUES];
	int rings = 0;

	set_protocol(&frame, protocol);
	for (int queue = 0; queue < QUEUES; queue++)
		before[queue] = counter(queue, RX_FRAMES);
	for (int port = 0; port < 100; port++) {
		frame.bytes[ip_length()] = port;
		frame_write(&host, &frame);
	}
	for (int queue = 0; queue < QUEUES; queue++)
		rings += counter(queue, RX_FRAMES) > before[queue];
	return rings;
}

TEST_FAMILIES(rss_knows_only_tcp_and_udp_ports)
{
	struct frame frame;

	start(0);
	frame = udp_frame(100);
	CHECK_EQ(rings_for_many_ports(frame, IPPROTO_TCP), QUEUES);
	CHECK_EQ(rings_for_many_ports(frame, IPPROTO_UDP), QUEUES);
	CHECK_EQ(rings_for_many_ports(frame, IPPROTO_SCTP), 1);
	CHECK_EQ(rings_for_many_ports(frame, IPPROTO_HOMA), 1);
}

/* A filter can tell us only a length, so it cuts the frame at ten bits of the hash. */
static long hash_bits(const struct frame *frame, int shift)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_RXHASH),
		BPF_STMT(BPF_ALU | BPF_RSH | BPF_K, shift),
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 1023),
		BPF_STMT(BPF_ALU | BPF_ADD | BPF_K, 20),
		BPF_STMT(BPF_RET | BPF_A, 0),
	};
	struct sock_fprog program = { ARRAY_SIZE(code), code };
	int capture = open_capture("wire");
	long length;

	OK(setsockopt(capture, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)));
	frame_write(&host, frame);
	sleep_ms(1);
	length = OK(next_length(capture));
	close(capture);
	return length - 20;
}

/* RPS replaces any hash that is not marked L4. */
static bool hash_is_l4(struct frame frame, int protocol)
{
	long hashes[2];

	set_protocol(&frame, protocol);
	for (int rps = 0; rps < 2; rps++) {
		set_queues("rx-%d/rps_cpus", rps ? "1" : "0");
		hashes[rps] = hash_bits(&frame, 10) << 10 | hash_bits(&frame, 0);
	}
	return hashes[0] == hashes[1];
}

TEST(only_tcp_and_udp_hashes_are_l4)
{
	struct frame frame;

	start(0);
	frame = udp_frame(1200);
	CHECK(hash_is_l4(frame, IPPROTO_TCP));
	CHECK(hash_is_l4(frame, IPPROTO_UDP));
	CHECK(!hash_is_l4(frame, IPPROTO_HOMA));
}

static long longest_captured(int capture)
{
	long longest = 0, length;

	while ((length = next_length(capture)) > 0)
		longest = MAX(longest, length);
	return longest;
}

TEST_FAMILIES(udp_is_segmented_and_merged)
{
	int sender, receiver, capture;
	u8 data[10000];

	start(0);
	sender = open_sender(SOCK_DGRAM);
	receiver = open_receiver(SOCK_DGRAM);
	capture = open_capture("wire");
	set_option(sender, SOL_UDP, UDP_SEGMENT, 1000);
	set_option(receiver, SOL_UDP, UDP_GRO, 1);
	send_bytes(sender, 9501);
	CHECK(longest_captured(capture) > 9501);
	CHECK_EQ(total(TX_FRAMES), 10);
	CHECK_EQ(total(TX_UDP_BATCHES), 1);
	starve_polls();
	for (int i = 0; i < 10; i++)
		reflect(next_frame());
	sleep_ms(20);
	CHECK_EQ(recv(receiver, data, sizeof(data), MSG_DONTWAIT), 9501);
	CHECK(!memcmp(data, pattern(1), 9501));
}

static void *reflect_all(void *unused)
{
	struct frame frame;

	while (frame_read(&host, &frame, PATIENCE_MS)) {
		CHECK(frame.size <= 1500);
		reflect(frame);
	}
	return NULL;
}

TEST_FAMILIES(tcp_is_segmented)
{
	static u8 data[100000];
	int sender, listener, capture;
	struct tcp_info info;
	socklen_t size = sizeof(info);

	start(0);
	listener = open_receiver(SOCK_STREAM);
	OK(listen(listener, 1));
	capture = open_capture("wire");
	/* Else what GRO merges would pass for what TSO is given. */
	shell("exec ethtool -K wire gro off");
	spawn(reflect_all, NULL);
	sender = open_sender(SOCK_STREAM);
	send_bytes(sender, sizeof(data));
	OK(shutdown(sender, SHUT_WR));
	CHECK_EQ(recv(OK(accept(listener, NULL, NULL)), data, sizeof(data), MSG_WAITALL),
		 sizeof(data));
	CHECK(!memcmp(data, pattern(1), sizeof(data)));
	CHECK(longest_captured(capture) > 3000);
	OK(getsockopt(sender, SOL_TCP, TCP_INFO, &info, &size));
	CHECK_EQ(info.tcpi_total_retrans, 0);
}

/* Returns what the NIC makes of @frame, when asked for a checksum at Homa's offset. */
static struct frame offload_checksum(struct frame frame)
{
	struct virtio_net_hdr request = {
		.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM,
		.csum_start = ETH_HLEN + ip_length(),
		.csum_offset = 14,
	};
	struct ether_header link = {
		.ether_type = htons(family == AF_INET ? ETH_P_IP : ETH_P_IPV6)
	};
	struct iovec parts[] = {
		{ &request, sizeof(request) }, { &link, sizeof(link) }, { frame.bytes, frame.size }
	};
	int fd = open_capture("wire");

	set_option(fd, SOL_PACKET, PACKET_VNET_HDR, 1);
	OK(writev(fd, parts, ARRAY_SIZE(parts)));
	return next_frame();
}

TEST_FAMILIES(checksum_ignores_csum_offset)
{
	struct frame good, bad;

	start(0);
	good = udp_frame(100);
	bad = good;
	bad.bytes[ip_length() + offsetof(struct udphdr, check)] ^= 0x55;
	CHECK(!memcmp(offload_checksum(bad).bytes, good.bytes, good.size));
	set_protocol(&bad, IPPROTO_HOMA);
	CHECK(!memcmp(offload_checksum(bad).bytes, bad.bytes, bad.size));
}

/* Whether the NIC tells the stack that @frame's checksum is right. */
static bool vouches_for(struct frame frame)
{
	char control[CMSG_SPACE(sizeof(struct tpacket_auxdata))] = {};
	struct msghdr msg = { .msg_control = control, .msg_controllen = sizeof(control) };
	int capture = open_capture("wire");
	struct tpacket_auxdata facts;

	set_option(capture, SOL_SOCKET, SO_TIMESTAMP, 0);
	set_option(capture, SOL_PACKET, PACKET_AUXDATA, 1);
	reflect(frame);
	sleep_ms(1);
	OK(recvmsg(capture, &msg, 0));
	memcpy(&facts, CMSG_DATA(CMSG_FIRSTHDR(&msg)), sizeof(facts));
	close(capture);
	return facts.tp_status & TP_STATUS_CSUM_VALID;
}

TEST_FAMILIES(vouches_only_for_intact_tcp_and_udp)
{
	struct frame good, bad, other;

	start(0);
	good = udp_frame(100);
	bad = good;
	bad.bytes[bad.size - 1] ^= 1;
	other = good;
	set_protocol(&other, IPPROTO_SCTP);
	/* GRO would check the sum itself, and then say the same. */
	shell("exec ethtool -K wire gro off");
	CHECK(vouches_for(good));
	CHECK(!vouches_for(bad));
	CHECK(!vouches_for(other));
	shell("exec ethtool -K wire rx off");
	CHECK(!vouches_for(good));
}

static bool timer_is_pending(void)
{
	char *timers = read_file("/proc/timer_list");
	bool found = strstr(timers, " nic_");

	free(timers);
	return found;
}

TEST(no_timer_runs_when_idle)
{
	int fd;

	start(1);
	fd = open_sender(SOCK_DGRAM);
	for (int i = 0; i < 3; i++)
		send_bytes(fd, 1400);
	CHECK(timer_is_pending());
	for (int i = 0; i < 3; i++)
		reflect(next_frame());
	WAIT_FOR(!bytes_held(fd));
	sleep_ms(50);
	CHECK(!timer_is_pending());
}

/* It takes the NIC seconds to send this much. */
static int open_busy_sender(void)
{
	int fd = open_sender(SOCK_DGRAM);

	lift_bql();
	set_option(fd, SOL_UDP, UDP_SEGMENT, 1000);
	for (int i = 0; i < 10; i++)
		send_bytes(fd, 50000);
	CHECK(bytes_held(fd));
	return fd;
}

TEST(ends_cleanly_while_busy)
{
	int fd;

	start(1);
	fd = open_busy_sender();
	set_link("wire", false);
	CHECK_EQ(bytes_held(fd), 0);
	set_link("wire", true);
	fd = open_busy_sender();
	close(host.wire);
	CHECK_EQ(bytes_held(fd), 0);
	CHECK_EQ(if_nametoindex("wire"), 0);
	CHECK(!timer_is_pending());
}

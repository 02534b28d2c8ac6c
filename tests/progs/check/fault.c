// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The fault matrix. Every byte of every message is checked, and so is the
 * promise: an RPC that succeeded ran exactly once, and any other at most once.
 * HOMA_RPCS sets the least number of RPCs for each cell.
 */
#include "network.h"

#define MAX_RPCS	10000
#define WINDOW		4
#define OUTAGE_MS	2000
#define THINK_MS	40

/* A request starts with its serial number, which decides everything else. */
static struct record {
	u32 request_length, response_length;
	bool slow, succeeded, may_fail;
	atomic_int runs;
} records[MAX_RPCS];

static struct endpoint client, server;
static int family, started, outstanding;
static atomic_bool withholding;
static pthread_t server_thread;
static u64 lengths;

static u32 random_length(void)
{
	static const u32 limits[] = { 100, 100, 1400, 1400, 1400, 5000, 5000, 40000 };

	return sizeof(u32) + random_below(&lengths, limits[random_below(&lengths, 8)]);
}

static void serve_one(const struct message *message)
{
	struct homa_sendmsg_args args = { .id = message->args.id };
	struct record *record;
	u32 serial;

	memcpy(&serial, server.pool + message->args.bpage_offsets[0], sizeof(serial));
	CHECK(serial < MAX_RPCS);
	record = &records[serial];
	CHECK_EQ(message->length, record->request_length);
	check_bytes(&server, message, sizeof(serial), pattern(serial));
	if (record->slow)
		sleep_ms(THINK_MS);
	if (record->runs++)
		FAIL("request %u ran twice", serial);
	if (!withholding)
		OK(send_args(&server, &message->from, pattern(~serial), record->response_length,
			     &args, 0));
}

static void *serve(void *unused)
{
	struct message message = {};

	for (;;) {
		message.args.id = 0;
		if (recv_args(&server, &message, 0) >= 0)
			serve_one(&message);
		else if (errno != EAGAIN)
			break;
	}
	CHECK_EQ(errno, ESHUTDOWN);
	return NULL;
}

static void enter(int node)
{
	host_enter(&hosts[node]);
	/* Small, so that modest messages need several grants. */
	set_sysctl("unsched_bytes", 6000);
	set_sysctl("window", 12000);
	/* A busy machine is not an outage. The liveness suite checks the default. */
	set_sysctl("timeout_ticks", 2 * PATIENCE_MS);
}

static void start_server(void)
{
	enter(SERVER);
	server = open_server(family, SERVER_PORT);
	server_thread = spawn(serve, NULL);
}

static void stop_server(void)
{
	OK(shutdown(server.fd, SHUT_RDWR));
	pthread_join(server_thread, NULL);
	close_endpoint(&server);
}

static void start_client(void)
{
	enter(CLIENT);
	client = open_client(family);
	outstanding = 0;
}

static void start_rpc(u32 request_length, u32 response_length)
{
	static u8 data[HOMA_MAX_MESSAGE_LENGTH];
	union address to = address_of(family, SERVER, SERVER_PORT);
	struct homa_sendmsg_args args = { .completion_cookie = started };
	u32 serial = started++;

	CHECK(serial < MAX_RPCS);
	records[serial].request_length = request_length;
	records[serial].response_length = response_length;
	records[serial].slow = serial % 8 == 3;
	memcpy(data, pattern(serial), request_length);
	memcpy(data, &serial, sizeof(serial));
	OK(send_args(&client, &to, data, request_length, &args, 0));
	outstanding++;
}

static void start_random_rpc(void)
{
	u32 request_length = random_length();

	start_rpc(request_length, random_length());
}

/* Only a request that never ran may fail with ENOTCONN. */
static bool is_excused(const struct record *record, int error)
{
	return record->may_fail && (error == ECONNRESET || (error == ENOTCONN && !record->runs));
}

static void finish_rpc(void)
{
	struct message message;
	struct record *record;
	u32 serial;

	if (receive(&client, &message, 0, 0) < 0 && !message.args.id)
		FAIL("%d RPCs are stuck: %m", outstanding);
	outstanding--;
	serial = message.args.completion_cookie;
	record = &records[serial];
	if (message.length < 0) {
		if (!is_excused(record, errno))
			FAIL("RPC %u of %u and %u bytes, run %d times: %m", serial,
			     record->request_length, record->response_length, record->runs);
		return;
	}
	CHECK(!record->succeeded);
	record->succeeded = true;
	CHECK_EQ(record->runs, 1);
	CHECK_EQ(message.length, record->response_length);
	check_bytes(&client, &message, 0, pattern(~serial));
	OK(give_back(&client, &message));
}

static void finish_all(void)
{
	while (outstanding)
		finish_rpc();
}

/* Goes on until the fault has really happened, @hits times. */
static void run_rpcs(int count, int hits)
{
	long give_up = now_ms() + 2 * PATIENCE_MS;

	for (int i = 0; i < count || network_hits() < hits; i++) {
		if (i >= count && now_ms() > give_up)
			FAIL("the fault hit only %ld packets", network_hits());
		if (outstanding == WINDOW)
			finish_rpc();
		start_random_rpc();
	}
	finish_all();
}

static int rpcs_per_cell(void)
{
	return env_number("HOMA_RPCS", 16);
}

static void steady(const struct faults *faults)
{
	network_set(*faults);
	start_rpc(70000, 30000);
	run_rpcs(rpcs_per_cell(), 3);
}

/* It starts with messages under way in both directions. */
static void outage(const struct faults *faults)
{
	start_rpc(100, 70000);
	start_rpc(70000, 100);
	WAIT_FOR(records[0].runs);
	network_set(*faults);
	start_rpc(100, 100);
	start_rpc(20000, 20000);
	sleep_ms(OUTAGE_MS);
	WAIT_FOR(network_hits());
	network_set((struct faults){});
	run_rpcs(rpcs_per_cell() / 2, 0);
}

/* Leaves requests that have run but are unanswered, and others under way. */
static void strand_requests(void)
{
	int first;

	run_rpcs(rpcs_per_cell() / 4, 0);
	withholding = true;
	first = started;
	start_rpc(100, 100);
	start_rpc(20000, 100);
	WAIT_FOR(records[first].runs && records[first + 1].runs);
	withholding = false;
	start_rpc(70000, 100);
	start_rpc(100, 70000);
	for (int i = first; i < started; i++)
		records[i].may_fail = true;
}

/* Muted, the client meets the new server without having seen the port closed. */
static void replace_server(bool reboot)
{
	strand_requests();
	network_set((struct faults){ .mute = CLIENT });
	stop_server();
	if (reboot)
		network_reboot(SERVER);
	start_server();
	network_set((struct faults){});
	finish_all();
	/* If the old server settled all of those, this call is the first to learn of a reboot. */
	start_rpc(100, 100);
	records[started - 1].may_fail = reboot;
	finish_all();
	run_rpcs(rpcs_per_cell() / 2, 0);
}

static void restart_server(const struct faults *unused)
{
	replace_server(false);
}

static void reboot_server(const struct faults *unused)
{
	replace_server(true);
}

static void reboot_client(const struct faults *unused)
{
	strand_requests();
	network_set((struct faults){ .mute = CLIENT });
	close_endpoint(&client);
	network_reboot(CLIENT);
	start_client();
	network_set((struct faults){});
	run_rpcs(rpcs_per_cell() / 2, 0);
	/* Only replying would tell the server that the withheld requests are orphans. */
	stop_server();
	start_server();
}

static const struct row {
	const char *name;
	void (*run)(const struct faults *faults);
	struct faults faults;
} rows[] = {
	{ "loss_1", steady, { .loss = 1 } },
	{ "loss_10", steady, { .loss = 10 } },
	{ "loss_30", steady, { .loss = 30 } },
	{ "duplication", steady, { .duplication = 30 } },
	{ "reordering", steady, { .reordering = 30 } },
	{ "corruption", steady, { .corruption = 10 } },
	{ "all_at_once", steady, { 5, 10, 10, 5 } },
	{ "drop_data", steady, { .type = DATA } },
	{ "drop_grant", steady, { .type = GRANT } },
	{ "drop_resend", steady, { .type = RESEND, .loss = 5 } },
	{ "drop_rpc_unknown", steady, { .type = RPC_UNKNOWN, .loss = 15 } },
	{ "drop_busy", steady, { .type = BUSY } },
	{ "drop_cutoffs", steady, { .type = CUTOFFS } },
	{ "drop_need_ack", steady, { .type = NEED_ACK } },
	{ "drop_ack", steady, { .type = ACK } },
	{ "outage_to_server", outage, { .mute = CLIENT } },
	{ "outage_to_client", outage, { .mute = SERVER } },
	{ "server_restart", restart_server },
	{ "server_reboot", reboot_server },
	{ "client_reboot", reboot_client },
};

static const char *const columns[] = { "ipv4", "ipv6", "udp_ipv4", "udp_ipv6" };

#define CELLS	(ARRAY_SIZE(rows) * ARRAY_SIZE(columns))

/* The whole matrix exists once for each kind of device. */
static const struct {
	const char *suite, *prefix;
} devices[] = {
	[TUN] = { "fault", "" },
	[NIC] = { "modelnic-fault", "nic_" },
	[BONDED_NIC] = { "modelnic-fault", "bond_" },
};

static void run_cell(void)
{
	const struct row *row = &rows[variant % CELLS / ARRAY_SIZE(columns)];
	int column = variant % ARRAY_SIZE(columns);

	family = column % 2 ? AF_INET6 : AF_INET;
	lengths = random_start(variant);
	network_start_on(variant / CELLS, column >= 2);
	start_server();
	start_client();
	row->run(&row->faults);
	network_set((struct faults){});
	network_settle();

	network_replay();
	/* The server takes requests in order, so this one flushes out any repeat. */
	run_rpcs(1, 0);
}

static __constructor void add_cells(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(devices) * CELLS; i++) {
		char name[64];

		snprintf(name, sizeof(name), "%s%s_%s", devices[i / CELLS].prefix,
			 rows[i % CELLS / ARRAY_SIZE(columns)].name,
			 columns[i % ARRAY_SIZE(columns)]);
		add_case(devices[i / CELLS].suite, name, run_cell, i, SHARED);
	}
}

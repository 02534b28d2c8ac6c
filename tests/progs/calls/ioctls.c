// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each ioctl once, to show that its layout does not depend on the word size. */
#include <string.h>
#include <sys/ioctl.h>

#include "calls.h"

static void info_and_abort(void)
{
	struct homa_rpc_info rpcs[2];
	struct homa_info info = { .rpc_info = (uintptr_t)rpcs, .rpc_info_length = sizeof(rpcs) };
	uint64_t first = send_request(0), second = send_request(1);
	struct homa_msg failed = {};

	CHECK(!ioctl(homa_fd(client), HOMAIOCINFO, &info));
	CHECK(info.num_rpcs == 2 && rpcs[0].id != rpcs[1].id);
	for (int i = 0; i < 2; i++) {
		CHECK(rpcs[i].id == first || rpcs[i].id == second);
		CHECK(rpcs[i].tx_length == (int)length_of(rpcs[i].id == second));
		CHECK(rpcs[i].peer.in4.sin_port == server_address.sin_port);
	}

	CHECK(!homa_abort(client, second, ECANCELED));
	CHECK(homa_recv(client, &failed, 0) == -1 && errno == ECANCELED && failed.id == second);
}

static void wait_and_release(void)
{
	struct homa_wait_args wait = { .timeout_ns = 1000000 };
	struct homa_release_args release = {};
	struct outgoing out;
	uint64_t before;

	prepare_request(&out, 3);
	out.args.flags = HOMA_SENDMSG_PRIVATE;
	CHECK(sendmsg(homa_fd(client), &out.header, 0) == 0);
	wait.recv.id = out.args.id;
	CHECK(ioctl(homa_fd(client), HOMAIOCWAIT, &wait) == -1 && errno == EAGAIN);

	serve(1);
	wait.recv.id = out.args.id;
	wait.timeout_ns = -1;
	check_response(&wait.recv, ioctl(homa_fd(client), HOMAIOCWAIT, &wait));

	before = pool_free_bytes(client);
	release.num_bpages = wait.recv.num_bpages;
	memcpy(release.bpage_offsets, wait.recv.bpage_offsets, sizeof(release.bpage_offsets));
	CHECK(!ioctl(homa_fd(client), HOMAIOCRELEASE, &release));
	CHECK(pool_free_bytes(client) >= before + HOMA_BPAGE_SIZE);
}

const struct test_case ioctl_tests[] = {
	{ "HOMAIOCINFO and HOMAIOCABORT", info_and_abort },
	{ "HOMAIOCWAIT and HOMAIOCRELEASE", wait_and_release },
	{}
};

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "duo.h"

struct node self;
pid_t child;
int to_peer, from_peer;
char space[PATTERN_MAX];

int get_info(const char *host, const char *port, uint64_t flags,
	     const struct fi_info *hints, struct fi_info **info)
{
	return fi_getinfo(FI_VERSION(1, 5), host, port, flags, hints, info);
}

int open_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric)
{
	return fi_fabric(attr, fabric, NULL);
}

void meet(void)
{
	char byte = 0;

	CHECK_EQ(write(to_peer, &byte, 1), 1);
	CHECK_EQ(read(from_peer, &byte, 1), 1);
}

static void start_node(const char *namespace, struct setup setup)
{
	int fd = open(namespace, O_RDONLY);
	struct node peer;

	CHECK(fd >= 0 && !setns(fd, CLONE_NEWNET));
	close(fd);
	node_open(&self, setup);
	CHECK_EQ(write(to_peer, &self.name, sizeof(self.name)), sizeof(self.name));
	CHECK_EQ(read(from_peer, &peer.name, sizeof(peer.name)), sizeof(peer.name));
	node_meet(&self, &peer);
}

bool split_as(struct setup parent_setup, struct setup child_setup)
{
	int down[2], up[2];

	pattern(0);
	CHECK(!pipe(down) && !pipe(up));
	child = OK(fork());
	alarm(2 * PATIENCE_MS / 1000);
	to_peer = child ? down[1] : up[1];
	from_peer = child ? up[0] : down[0];
	close(child ? up[1] : down[1]);
	start_node(child ? "/run/netns/node0" : "/run/netns/node1",
		   child ? parent_setup : child_setup);
	return !child;
}

bool split(void)
{
	return split_as((struct setup) {}, (struct setup) {});
}

void await_exit(pid_t pid)
{
	int status;

	CHECK_EQ(waitpid(pid, &status, 0), pid);
	CHECK_EQ(status, 0);
}

void join(void)
{
	node_close(&self);
	if (!child)
		exit(0);
	await_exit(child);
}

struct fi_cq_err_entry next_completion(void)
{
	struct fi_cq_err_entry entry;

	CHECK(node_read(&self, &entry, PATIENCE_MS));
	return entry;
}

void await_completions(int count)
{
	while (count--)
		CHECK_EQ(next_completion().err, 0);
}

void send_tag(uint64_t tag, size_t length)
{
	CHECK_EQ(fi_tsend(self.ep, pattern(tag), length, NULL, 0, tag, &self), 0);
}

void expect_tag(uint64_t tag, size_t length)
{
	struct fi_cq_err_entry entry = next_completion();

	CHECK_EQ(entry.err, 0);
	CHECK_EQ(entry.tag, tag);
	CHECK_EQ(entry.len, length);
	CHECK(!memcmp(space, pattern(tag), length));
}

void receive_tag(uint64_t tag, uint64_t ignore, size_t length)
{
	CHECK_EQ(fi_trecv(self.ep, space, sizeof(space), NULL, 0, tag, ignore, space), 0);
	expect_tag(tag, length);
}

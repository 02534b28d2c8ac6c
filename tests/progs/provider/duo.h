/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Two processes with an endpoint each, on the module: a parent on node0 and its child on node1. */
#ifndef DUO_H
#define DUO_H

#include <sys/types.h>

#include "node.h"

#define PATIENCE_MS	60000
#define LONG		2000000

/* This process's endpoint. The other process's is its address 0. */
extern struct node self;
extern pid_t child;
extern int to_peer, from_peer;
extern char space[PATTERN_MAX];

/* These return true in the child. */
bool split_as(struct setup parent_setup, struct setup child_setup);
bool split(void);

/* Returns once both processes have called it, and makes no progress. */
void meet(void);

/* Closes the endpoint. The child then exits, and the parent waits for that. */
void join(void);
void await_exit(pid_t pid);

struct fi_cq_err_entry next_completion(void);
void await_completions(int count);

/* A message's tag chooses its bytes. */
void send_tag(uint64_t tag, size_t length);
void expect_tag(uint64_t tag, size_t length);
void receive_tag(uint64_t tag, uint64_t ignore, size_t length);

extern const struct test_case message_cases[], remote_cases[], process_cases[];

#endif /* DUO_H */

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the simulated cases share: mostly two endpoints, each address 0 to the other. */
#ifndef PAIR_H
#define PAIR_H

#include "sim.h"

#define LONG	1500000
#define MB	(1 << 20)
#define LOSS	"messages were lost from 127.0.0.1:1 to 127.0.0.1:2"

extern struct node a, b;
extern char space[PATTERN_MAX];

/* Opens a node that settle() and close_all() will look after. */
void add_node(struct node *node, struct setup setup);
void add_pair(struct setup setup);

/* Resets the simulation first. */
void open_pair(void);

/* Crashes them all first, so that none waits for another. */
void close_all(void);
void crash(struct node *node);
void restart_b(void);

void progress(const struct node *node);

/* Lets all work for five simulated seconds and until they rest. Takes no completion. */
void settle(void);

/* An operation's tag is its context too, and chooses its bytes. Receives land in space[]. */
void send_flagged(struct node *node, uintptr_t tag, size_t length, uint64_t flags);
void send_tag(struct node *node, uintptr_t tag, size_t length);
void receive_from(struct node *node, fi_addr_t source, uintptr_t tag);
void receive_tag(struct node *node, uintptr_t tag);
struct fi_cq_err_entry expect_completion(struct node *node, uintptr_t tag, int error);
void expect_nothing(struct node *node);

/* Fills the node's memory with claimed messages, so that peers must announce even short ones. */
void use_up_credit(struct node *node);

/* From a to b. */
void exchange(uintptr_t tag, size_t length);

extern const struct test_case model_cases[], rma_model_cases[], rma_cases[], atomic_cases[];
extern const struct test_case flow_cases[], failure_cases[], storm_cases[], version_cases[];
extern const struct test_case completion_cases[], call_cases[], stall_cases[];

#endif /* PAIR_H */

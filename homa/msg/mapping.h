/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the pool's addresses mean in each process that holds the socket.
 *
 * Readers write to the pool through their own address space. Processes that share
 * its memory have one view of it, a forked copy of private memory is another
 * view, and after exec or in a process that was passed the socket the addresses
 * may hold anything.
 */
#ifndef _HOMA_MAPPING_H
#define _HOMA_MAPPING_H

#include <linux/types.h>

/* The file behind shared memory, and the page of it that address 0 would show. */
struct homa_backing {
	unsigned long inode;
	unsigned long origin;
	dev_t device;
	u32 generation;
};

/* Only @forked changes once the socket has a pool. This holds no references. */
struct homa_mapping {
	unsigned long start;
	unsigned long end;
	struct homa_backing backing;

	/* The process that gave us the pool, its program, and when */
	u64 owner;
	u64 exec_id;
	unsigned long stack;
	u64 created;

	bool shared;
	bool forked;		/* a child has read through its own view */
};

void homa_mapping_init(struct homa_mapping *mapping, void __user *start,
		       u64 length);
bool homa_mapping_is_copy(const struct homa_mapping *mapping);
int homa_mapping_view(struct homa_mapping *mapping, u64 *view);

#endif /* _HOMA_MAPPING_H */

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The pool space that forked workers hold in their copies of a private pool. A
 * worker that exits or is killed gives none back, and the socket outlives it, so
 * its space is taken back when a message waits for some or a new worker reads.
 *
 * A worker may have left a message to another process to release, and no piece may
 * come back twice. So such a release is ignored if it comes after we took the piece,
 * and if it comes before, we take no more.
 */
#ifndef _HOMA_BORROWER_H
#define _HOMA_BORROWER_H

#include "sock.h"

/* Lasts until its process is dead, so that process needs no reference. */
struct homa_borrower {
	struct rcu_head rcu;
	struct pid *process;

	/* Under the socket's lock */
	u32 total;
	u16 pieces[];		/* in each bpage */
};

struct homa_borrower *homa_borrower_find(struct homa_sock *hsk);
struct homa_borrower *homa_borrower_add(struct homa_sock *hsk);
void homa_borrowers_free(struct homa_sock *hsk);

/* Under the socket's lock */
bool homa_borrowers_reclaim(struct homa_sock *hsk);
void homa_borrower_lend(struct homa_sock *hsk, struct homa_borrower *borrower, u32 offset);
bool homa_borrower_take_back(struct homa_sock *hsk, u32 offset);

#endif /* _HOMA_BORROWER_H */

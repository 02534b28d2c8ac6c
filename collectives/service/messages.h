/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What is said to the planner, inside the seal. A request's "do" is one of:
 *
 *   report   An agent's whole state: its "host", an "origin" that only its successors share,
 *            a "sequence" that grows, its "ranks" (job, tenant, uid, size, rank, pathless),
 *            their "tenants" (name and own terms), and the "digest" of its last news. News is
 *            a "digest", the host's "plans" (job, digest, rules, order) and the "wishes" for
 *            its tenants (name and terms). If there is none, the answer is empty, but with
 *            "hold" it first waits up to HOLD_MS for some.
 *   jobs, hosts, pins
 *            The answer has "rows".
 *   pin, unpin
 *            These have a "target", and the first has "settings" as text.
 *
 * Any answer may be an "error", or have a "notice".
 */
#ifndef HOMAD_MESSAGES_H
#define HOMAD_MESSAGES_H

#include <stdbool.h>
#include <json.h>

#include "homa_collectives.h"

#define HOLD_MS		2000

/* Each side forgets what the other has said, if it hears nothing for this long. */
#define LEASE_MS	8000

/* The operator knows a job by the start of its digest. */
#define JOB_DIGITS	8

const char *algorithm_name(enum homa_algorithm algorithm);
bool scan_algorithm(const char *text, enum homa_algorithm *algorithm);

/* A row lists only the rules that some call would take. */
void set_plan(json_object *row, const struct homa_plan *plan, int size);

/* Returns false if the row has no valid plan for @size ranks. */
bool get_plan(json_object *row, struct homa_plan *plan, int size);

/* Sets @key to formatted text, and returns @row. */
json_object *set_message(json_object *row, const char *key, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

#endif /* HOMAD_MESSAGES_H */

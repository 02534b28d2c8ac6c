/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_CHECK_PEERS_H
#define HOMACTL_CHECK_PEERS_H

#include <json.h>

/* Reports the peers that are called and do not answer. */
void check_answers(struct json_object *watch);

/* Reports requests that arrive spoilt, and costly paths. */
void check_peers(struct json_object *watch);

/* Says what it costs that @count peers, among them @name, are called in the translated way. */
void note_translation(const char *name, size_t count);

#endif /* HOMACTL_CHECK_PEERS_H */

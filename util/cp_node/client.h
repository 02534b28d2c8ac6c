/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Clients, each with one or more ports. The caller serialises these calls. */
#ifndef CP_CLIENT_H
#define CP_CLIENT_H

#include "options.h"

struct client;

/* Logs why it returns NULL. */
struct client *client_start(const struct options *options);

/* Waits for the end of a run that has one. Other calls may go on meanwhile. */
void client_drain(struct client *client);

/* Reports on a drained client and ends it. Returns -1 if any RPC failed. */
int client_finish(struct client *client);

void clients_stop_sending(void);
void clients_stop(void);
void clients_log_rates(double seconds);

/* @exp may be NULL, for every experiment. */
int clients_dump_times(const char *path, const char *exp);

#endif

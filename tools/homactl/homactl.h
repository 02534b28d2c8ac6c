/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Whatever homactl learns is a JSON value from the start. Tables and checks
 * read those values, so they cannot disagree with -j.
 */
#ifndef HOMACTL_H
#define HOMACTL_H

#include <stdbool.h>
#include <json.h>

#include "cli.h"

/* The discard port. A request to it draws an ICMP error, and runs nothing. */
#define PROBE_PORT	9

struct options {
	bool json;
	bool zeros;
	int family;
	long count;		/* 0: the command's default */
	long size;
	int interval_ms;	/* 0: the command's default */
	int timeout_ms;
};

extern struct options options;

/* Commands take their remaining words, and return the exit status. */
int show_sockets(char **words);
int show_rpcs(char **words);
int show_peers(char **words);
int show_counters(char **words);
int run_ping(char **words);
int run_check(char **words);

/* netlink.c */
bool netlink_open(void);
json_object *netlink_dump(uint8_t command);	/* an array of rows */

/* owners.c: gives each row a list of the processes that hold its "inode". */
void add_owners(json_object *rows);

/* rows.c */
#define for_each_row(row, rows)						\
	for (size_t i_ = 0; ((row) = json_object_array_get_idx(rows, i_)); i_++)

#define CELL_SIZE	128

struct column {
	const char *title;
	const char *key;
	/* NULL: the value as it is. Otherwise, called if the row has @key. */
	void (*format)(char *cell, json_object *row);
};

uint64_t get_number(json_object *row, const char *key);	/* 0 if absent */
const char *get_text(json_object *row, const char *key);	/* or NULL */
void set_number(json_object *row, const char *key, uint64_t value);
void set_text(json_object *row, const char *key, const char *text);
json_object *add_row(json_object *rows);
void print_json(json_object *value);
void print_table(json_object *rows, const struct column *columns, int count);

/* ping.c */
uint16_t udp_port(void);
const char *udp_mismatch(const union homa_addr *host);	/* NULL: none */

/* One RPC. Returns 0 or an errno. */
int probe(struct homa_socket *sock, const union homa_addr *to, long size);

/* module.c: why this kernel has no Homa, and what to do about it. */
const char *why_no_module(void);
long read_number(const char *path);	/* 0 if there is no such file */

/* check.c */
enum verdict { OK, WARNING, FAILED };

void __attribute__((format(printf, 3, 4)))
report(enum verdict verdict, const char *topic, const char *format, ...);

/* check_host.c */
bool check_module(void);
void check_sockets(void);
void check_devices(const union homa_addr *source);	/* NULL: all of them */

/* check_path.c */
void check_path(union homa_addr host);

/* udp_probe.c: what plain UDP says about the path to a host. */
struct udp_path {
	union homa_addr source;
	int fd;
};

int udp_path_open(struct udp_path *path, const union homa_addr *host,
		  uint16_t port);
int udp_path_mtu(const struct udp_path *path);	/* as the kernel believes */
bool udp_path_answers(const struct udp_path *path, int tries);
int udp_path_largest(const struct udp_path *path);

#endif

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The checks of each socket, and of the program behind it. */
#include <inttypes.h>
#include <stdio.h>

#include "check_sockets.h"
#include "netlink.h"
#include "owners.h"
#include "report.h"
#include "rows.h"
#include "watch.h"

/*
 * Returns a new object that maps a socket's inode to the "count" of its unread requests and
 * the "age_us" of the oldest.
 */
static json_object *find_unread(json_object *place)
{
	json_object *all = json_object_new_object(), *rpc;

	for_each_row(rpc, get(place, "rpcs")) {
		const char *inode = get_text(rpc, "inode");
		json_object *unread;

		if (!text_is(rpc, "role", "server") || !text_is(rpc, "waiting_for", "read"))
			continue;
		if (!get(all, inode))
			json_object_object_add(all, inode, json_object_new_object());
		unread = get(all, inode);
		set_number(unread, "count", get_number(unread, "count") + 1);
		if (get_number(rpc, "age_us") > get_number(unread, "age_us"))
			set_number(unread, "age_us", get_number(rpc, "age_us"));
	}
	return all;
}

/* A socket at both ends of the watch. Any member but @now may be NULL. */
struct history {
	json_object *before, *now;
	json_object *unread_before, *unread;
	double seconds;
	char name[CELL_SIZE];
};

static bool is_stopped(json_object *sock)
{
	json_object *process;

	for_each_row(process, get(sock, "processes"))
		if (!process_is_stopped(get_number(process, "pid")))
			return false;
	return count_rows(get(sock, "processes"));
}

/* Reports a server that is not reading, or returns true. */
static bool check_reading(const struct history *h)
{
	uint64_t count = get_number(h->unread, "count");
	double oldest = get_number(h->unread, "age_us") / 1e6;
	bool waited = h->seconds && h->unread_before && h->unread;
	bool outlasted = waited && oldest >= h->seconds;
	const char *read_before = get_text(h->before, "received_bytes");
	bool read_nothing = read_before ? text_is(h->now, "received_bytes", read_before) :
					  outlasted;

	if (text_is(h->now, "role", "server") && is_stopped(h->now))
		report(count ? FAILED : WARNING, "sockets",
		       "%s: the process is stopped, with requests unread: %" PRIu64
		       "; 'kill -CONT %s' resumes it",
		       h->name, count, get_text(row_at(get(h->now, "processes"), 0), "pid"));
	else if (waited && read_nothing)
		report(FAILED, "sockets",
		       "%s: requests wait unread: %" PRIu64 ", the oldest for %.1f s; the "
		       "program is stuck, paused or far behind",
		       h->name, count, oldest);
	else if (outlasted)
		report(WARNING, "sockets",
		       "%s reads, but is behind, with requests unread: %" PRIu64 ", the oldest "
		       "for %.1f s; it needs more workers, or its callers need deadlines",
		       h->name, count, oldest);
	else
		return true;
	return false;
}

/* Reports a socket that is short of memory, or returns true. */
static bool check_memory(json_object *sock, const char *name)
{
	if (get_number(sock, "pool_waiters"))
		report(FAILED, "sockets",
		       "%s: its buffer pool is full, with %s of %s bytes free and "
		       "messages waiting: %s; the program must read and release "
		       "messages, or open a larger pool",
		       name, get_text(sock, "pool_free"),
		       get_text(sock, "pool_bytes"), get_text(sock, "pool_waiters"));
	else if (get_number(sock, "send_bytes") >= get_number(sock, "send_limit"))
		report(WARNING, "sockets",
		       "%s: its send memory is full, so sendmsg() waits; 'homactl "
		       "rpcs' shows what holds it, and SO_SNDBUF raises it",
		       name);
	else
		return true;
	return false;
}

static bool is_served(json_object *sock, json_object *sockets)
{
	json_object *other;

	for_each_row(other, sockets)
		if (text_is(other, "local_port", get_text(sock, "local_port")) &&
		    text_is(other, "local_address", get_text(sock, "local_address")) &&
		    get_number(other, "pool_bytes") && !get(other, "draining"))
			return true;
	return false;
}

/* A launcher's socket has no pool, and leaves the requests to its siblings. */
static bool check_pool(json_object *sock, json_object *sockets, const char *name)
{
	if (get_number(sock, "pool_bytes") || !text_is(sock, "role", "server") ||
	    get(sock, "draining") || is_served(sock, sockets))
		return true;
	if (module_adapts())
		report(WARNING, "sockets",
		       "%s has no buffer pool, so requests wait at their clients. That is right "
		       "for a launcher whose server has not started; any other program must "
		       "set SO_HOMA_RCVBUF",
		       name);
	else
		report(FAILED, "sockets",
		       "%s has no buffer pool, so it cannot receive; the program must "
		       "set SO_HOMA_RCVBUF",
		       name);
	return false;
}

static bool check_socket(struct history *h, json_object *sockets)
{
	json_object *owner = row_at(get(h->now, "processes"), 0);
	bool well;

	snprintf(h->name, sizeof(h->name), owner ? "port %s (%s, pid %s)" : "port %s",
		 get_text(h->now, "local_port"), get_text(owner, "name"), get_text(owner, "pid"));
	if (get(h->now, "draining"))
		report(NOTE, "sockets", "%s is draining, with RPCs left: %s", h->name,
		       get_text(h->now, "rpcs"));
	well = check_memory(h->now, h->name);
	well &= check_pool(h->now, sockets, h->name);
	return check_reading(h) && well;
}

void check_sockets(json_object *watch)
{
	json_object *before = index_rows(get(first_of(watch), "sockets"), "inode");
	json_object *unread_before = find_unread(first_of(watch));
	json_object *unread = find_unread(last_of(watch));
	json_object *sockets = get(last_of(watch), "sockets"), *sock;
	bool well = true;

	for_each_row(sock, sockets) {
		const char *inode = get_text(sock, "inode");
		struct history history = {
			.before = get(before, inode),
			.now = sock,
			.unread_before = get(unread_before, inode),
			.unread = get(unread, inode),
			.seconds = watched_seconds(watch),
		};

		well &= check_socket(&history, sockets);
	}
	if (well)
		report(OK, "sockets", "%zu open, none short of memory", count_rows(sockets));
	json_object_put(unread);
	json_object_put(unread_before);
	json_object_put(before);
}

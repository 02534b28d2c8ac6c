/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Route netlink, one request at a time. Starting ip(8) and its like in an
 * emulator would cost more than all the rest of a draw. Any error is fatal.
 */
#ifndef NETLINK_H
#define NETLINK_H

#include <stddef.h>
#include <stdint.h>
#include <linux/rtnetlink.h>

#define NL_CREATE (NLM_F_CREATE | NLM_F_EXCL)

void nl_begin(int type, int flags, const void *header, size_t length);
struct rtattr *nl_put(int type, const void *data, size_t length);
void nl_u8(int type, uint8_t value);
void nl_u16(int type, uint16_t value);
void nl_u32(int type, uint32_t value);
void nl_string(int type, const char *value);

/* Makes @outer, from nl_put(), hold everything that was put after it. */
void nl_close(struct rtattr *outer);

/* The answer lasts until the next call. */
const struct nlmsghdr *nl_send(int fd, const char *what);

/* The value of an attribute of @answer, whose own header has @length bytes. */
const void *nl_get(const struct nlmsghdr *answer, size_t length, int type);

#endif /* NETLINK_H */

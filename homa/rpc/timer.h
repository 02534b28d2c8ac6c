/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The handler of a socket's timer. */
#ifndef _HOMA_RPC_TIMER_H
#define _HOMA_RPC_TIMER_H

#include <linux/hrtimer.h>

enum hrtimer_restart homa_timer_expired(struct hrtimer *timer);

#endif /* _HOMA_RPC_TIMER_H */

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The handlers of what happens to RPCs from outside: a packet arrives, or a timer expires. */
#ifndef _HOMA_RPC_EVENTS_H
#define _HOMA_RPC_EVENTS_H

#include "arrival.h"

/* input.c */
int homa_input_start(void);
void homa_input_stop(void);
int homa_input_set_udp_port(struct homa_net *hn, u16 port);

/* receive.c */
enum homa_counter homa_receive(struct homa_arrival *in);

/* control.c */
enum homa_counter homa_control(struct homa_arrival *in);
enum homa_counter homa_control_unknown(const struct homa_arrival *in);

/* timer.c */
enum hrtimer_restart homa_timer_expired(struct hrtimer *timer);

#endif /* _HOMA_RPC_EVENTS_H */

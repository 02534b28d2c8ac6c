/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Switches that turn mechanisms off, so that tests can show what each one does.
 * They exist only in a module built with HOMA_TESTING=1.
 */
#ifndef _HOMA_SWITCHES_H
#define _HOMA_SWITCHES_H

#include <linux/types.h>

#ifdef HOMA_TESTING
extern bool homa_ignore_grants, homa_no_receiver_srpt, homa_no_sender_srpt;
#define homa_switch(name) READ_ONCE(homa_##name)
#else
#define homa_switch(name) false
#endif

#endif /* _HOMA_SWITCHES_H */

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Makes Linux 6.1 look as if a stable or enterprise tree had taken newer names. */
#include <linux/hrtimer.h>

struct sockaddr_unsized {
	unsigned short sa_family;
	char sa_data[];
};

static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}

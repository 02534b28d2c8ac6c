// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The units under test, compiled again so that homa.ko need export nothing. */
#include <linux/module.h>

#include "homa/policy/budget.c"
#include "homa/policy/cutoffs.c"
#include "homa/policy/divide.c"
#include "homa/policy/fair.c"
#include "homa/policy/grant.c"
#include "homa/policy/history.c"
#include "homa/policy/intake.c"
#include "homa/policy/mtu.c"
#include "homa/policy/once.c"
#include "homa/policy/pool.c"
#include "homa/policy/ranges.c"
#include "homa/policy/recovery.c"
#include "homa/policy/rtt.c"
#include "homa/policy/spray.c"
#include "homa/policy/srpt.c"
#include "homa/policy/terms.c"
#include "homa/policy/window.c"
#include "homa/policy/wire.c"

MODULE_DESCRIPTION("Unit tests for the Homa transport protocol");
MODULE_LICENSE("Dual BSD/GPL");

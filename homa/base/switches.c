// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/moduleparam.h>

#include "switches.h"

bool homa_ignore_grants, homa_no_receiver_srpt, homa_no_sender_srpt;

module_param_named(ignore_grants, homa_ignore_grants, bool, 0644);
module_param_named(no_receiver_srpt, homa_no_receiver_srpt, bool, 0644);
module_param_named(no_sender_srpt, homa_no_sender_srpt, bool, 0644);

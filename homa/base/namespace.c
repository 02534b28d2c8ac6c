// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "hash.h"
#include "namespace.h"

unsigned int homa_net_id __read_mostly;
u64 homa_hash_secret[6] __read_mostly;

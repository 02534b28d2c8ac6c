// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/cache.h>

#include "hash.h"

u64 homa_hash_secret[6] __read_mostly;

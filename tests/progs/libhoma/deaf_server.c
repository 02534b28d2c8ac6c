// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Holds port 4001 with the smallest pool, and never reads. */
#include <err.h>
#include <unistd.h>
#include <homa.h>

int main(void)
{
	if (!homa_open(AF_INET, 4001, 1))
		err(1, "homa_open");
	return pause();
}

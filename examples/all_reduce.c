// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Every rank gives a number, and all print the sum. Rank 0 runs on HOST. */
#include <err.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <homa.h>
#include <homa_collectives.h>

static void check(struct homa_group *group, int result)
{
	if (result)
		errx(1, "%s", homa_group_error(group, NULL) ?: homa_strerror(errno));
}

int main(int argc, char **argv)
{
	struct homa_group *group;
	struct addrinfo *root;
	float number;
	int error;

	if (argc != 4)
		errx(2, "usage: all_reduce HOST RANK RANKS");
	error = getaddrinfo(argv[1], "4000", NULL, &root);
	if (error)
		errx(1, "%s: %s", argv[1], gai_strerror(error));
	group = homa_group_open(NULL, NULL, 0);
	if (!group)
		errx(1, "%s", homa_strerror(errno));
	check(group, homa_group_meet(group, root->ai_addr, atoi(argv[2]), atoi(argv[3])));
	freeaddrinfo(root);

	number = atoi(argv[2]) + 1;
	check(group, homa_all_reduce(group, &number, &number, 1, HOMA_FLOAT32, HOMA_SUM, NULL));
	printf("%g\n", number);
	return homa_group_close(group) ? 1 : 0;
}

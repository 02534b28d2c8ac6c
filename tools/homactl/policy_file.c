// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <stdlib.h>

#include "ini_file.h"
#include "policy.h"
#include "policy_file.h"

static void take_tenant(struct ini_file *file, const char *name)
{
	policy_at_line(file->data, file->line);
	policy_add_tenant(file->data, name);
}

static void take_setting(struct ini_file *file, const char *key, const char *value)
{
	policy_at_line(file->data, file->line);
	policy_set(file->data, key, value);
}

struct policy *read_policy(const char *path)
{
	struct ini_file file = { .path = path, .section = take_tenant, .key = take_setting };

	file.data = policy_new(ini_file_name(&file));
	if (!ini_file_read(&file))
		errx(EXIT_FAILURE, "%s", file.fault);
	return file.data;
}

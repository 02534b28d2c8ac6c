// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdarg.h>
#include <stdio.h>
#include <rdma/providers/fi_prov.h>

#include "log.h"

struct fi_provider *provider_handle = &(struct fi_provider) { .name = NAME };

/* libfabric's log is off by default, so what the user must know goes @aloud to stderr. */
void tell(bool aloud, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (aloud)
		fprintf(stderr, "libfabric:%s: %s\n", NAME, text);
	else
		FI_WARN(provider_handle, FI_LOG_CORE, "%s\n", text);
}

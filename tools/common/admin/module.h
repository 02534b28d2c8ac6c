/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMA_TOOLS_MODULE_H
#define HOMA_TOOLS_MODULE_H

/* Says why this kernel has no Homa, and what to do about it. */
const char *why_no_module(void);

/* Returns the number in a file, or 0 if it is missing or holds none. */
long read_number(const char *path);

#endif /* HOMA_TOOLS_MODULE_H */

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Quantities as an operator writes them. The scan functions return false for bad text. */
#ifndef HOMA_TOOLS_UNITS_H
#define HOMA_TOOLS_UNITS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* These three take all of @text. Letter case and blanks around a unit do not matter. */
bool scan_count(const char *text, uint64_t *count);
bool scan_rate(const char *text, uint64_t *bits_per_second);
bool scan_time(const char *text, uint64_t *us);

/* Takes "A-B" or, as "A-A", just "A". */
bool scan_range(const char *text, bool (*scan)(const char *, uint64_t *), uint64_t range[2]);

/* These lose nothing, so what they write scans to the same value. */
void write_rate(FILE *out, uint64_t bits_per_second);
void write_time(FILE *out, uint64_t us);

#endif /* HOMA_TOOLS_UNITS_H */

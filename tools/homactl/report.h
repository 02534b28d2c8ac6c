/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_REPORT_H
#define HOMACTL_REPORT_H

enum verdict { OK, WARNING, FAILED };

void report_begin(void);
void __attribute__((format(printf, 3, 4)))
report(enum verdict verdict, const char *topic, const char *format, ...);

/* Prints the findings if -j held them back, and returns the exit status. */
int report_end(void);

#endif /* HOMACTL_REPORT_H */

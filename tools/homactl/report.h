/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_REPORT_H
#define HOMACTL_REPORT_H

/* A note is of something that works, at a cost, or that cannot be judged. */
enum verdict { OK, NOTE, WARNING, FAILED };

void report_begin(void);

/* Later findings are about the namespace of this name, which must last. It may be NULL. */
void report_namespace(const char *name);

void __attribute__((format(printf, 3, 4)))
report(enum verdict verdict, const char *topic, const char *format, ...);

/* Prints the findings if -j held them back, and returns the exit status. */
int report_end(void);

#endif /* HOMACTL_REPORT_H */

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMAD_PLANNER_H
#define HOMAD_PLANNER_H

#include <stdint.h>

/* Serves until it is told to stop. Faults at the start end the program. */
void run_planner(const char *topology_path, const char *pins_path, uint16_t port);

#endif /* HOMAD_PLANNER_H */

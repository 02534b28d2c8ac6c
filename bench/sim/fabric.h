/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The switches: one for each rack, and spines if there are several racks. As in the rig,
 * a delay line comes before each switch port, and those are the only fixed delays.
 */
#ifndef SIM_FABRIC_H
#define SIM_FABRIC_H

#include <stdio.h>

#include "frame.h"

/* @deliver gets each frame that reaches its host. */
void fabric_init(void (*deliver)(struct frame *frame));

/* Take a frame to its next switch. */
void fabric_carry(struct frame *frame);

void fabric_write_peaks(FILE *file);

#endif

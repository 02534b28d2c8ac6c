/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Markers around what a real NIC does without its host's CPU. bench/cost/profiler.c counts
 * nothing between them, and they may nest.
 */
#ifndef NIC_HARDWARE_H
#define NIC_HARDWARE_H

#define MARKER_HARDWARE_BEGIN	0x686f6d32
#define MARKER_HARDWARE_END	0x686f6d33

void nic_hardware_begin(void);
void nic_hardware_end(void);

#endif /* NIC_HARDWARE_H */

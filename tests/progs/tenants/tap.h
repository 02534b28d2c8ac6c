/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Homa's packets as the switch sees them, so that no test takes the module's word. */
#ifndef TAP_H
#define TAP_H

#include <stdbool.h>
#include <stdint.h>

#define TYPE_DATA	0x10
#define TYPE_GRANT	0x11

struct sighting {
	uint64_t time_ns;	/* on the wall clock */
	uint32_t path;		/* the UDP source port, or else the flow label */
	uint16_t sport, dport;
	uint16_t payload;	/* of DATA */
	uint8_t type;
	uint8_t priority;
	bool resent;
};

/* Takes the next Homa packet that @tap holds, if any. */
bool next_sighting(int tap, struct sighting *seen);

#endif /* TAP_H */

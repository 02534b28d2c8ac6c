// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A QEMU plugin that finds the accesses for which real CPUs would pass a cache line between
 * them, as if their caches were never full. It needs the instruction clock, on which the CPUs
 * share one thread.
 *
 * It watches while every CPU is between the markers of marker.h. Each measurement appends lines
 * of "KIND INSTRUCTION CALL ADDRESS", and then "end", to the file named by the argument "out".
 * KIND is W for a write to a line that another CPU holds, and R for a read that had to fetch
 * another's write. CALL is the CPU's latest call instruction, which shows who took a lock.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "marker.h"
#include "qemu_plugin.h"

#define CPUS		2
#define ALL_CPUS	((1 << CPUS) - 1)
#define LINE_BYTES	64
#define LINES		((UINT64_C(4) << 30) / LINE_BYTES)
#define CALL_OPCODE	0xe8

int qemu_plugin_version = 1;

/* By physical address, since the kernel maps some pages twice. */
static struct line {
	uint8_t holders:CPUS;
	uint8_t written:1;
} lines[LINES];

static void *latest_call[CPUS];
static unsigned int started;
static FILE *out;

static void note_access(unsigned int cpu, uint32_t info, uint64_t address, void *instruction)
{
	unsigned int self = 1 << cpu;
	struct line *line;
	const void *place;
	uint64_t number;
	char kind = 0;

	if (started != ALL_CPUS)
		return;
	place = qemu_plugin_get_hwaddr(info, address);
	if (!place || qemu_plugin_hwaddr_is_io(place))
		return;
	number = qemu_plugin_hwaddr_phys_addr(place) / LINE_BYTES;
	if (number >= LINES)
		errx(1, "sharing: the guest has too much memory");
	line = &lines[number];

	if (qemu_plugin_mem_is_store(info)) {
		if (line->holders & ~self)
			kind = 'W';
		*line = (struct line){ .holders = self, .written = 1 };
	} else {
		if (line->written && !(line->holders & self))
			kind = 'R';
		line->holders |= self;
	}
	if (kind)
		fprintf(out, "%c %" PRIxPTR " %" PRIxPTR " %" PRIx64 "\n", kind,
			(uintptr_t)instruction, (uintptr_t)latest_call[cpu], address);
}

static void note_call(unsigned int cpu, void *instruction)
{
	latest_call[cpu] = instruction;
}

static void start(unsigned int cpu, void *unused)
{
	started |= 1 << cpu;
}

static void stop(unsigned int cpu, void *unused)
{
	if (started == ALL_CPUS) {
		fputs("end\n", out);
		fflush(out);
		memset(lines, 0, sizeof(lines));
	}
	started &= ~(1 << cpu);
}

static bool is_marker(const void *insn, uint32_t marker)
{
	const char *bytes = qemu_plugin_insn_data(insn);
	const size_t skip = strlen(MARKER_OPCODE);

	return qemu_plugin_insn_size(insn) == skip + sizeof(marker) &&
	       !memcmp(bytes, MARKER_OPCODE, skip) &&
	       !memcmp(bytes + skip, &marker, sizeof(marker));
}

static void translate(uint64_t id, void *tb)
{
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(tb); i++) {
		void *insn = qemu_plugin_tb_get_insn(tb, i);
		void *address = (void *)(uintptr_t)qemu_plugin_insn_vaddr(insn);

		if (is_marker(insn, MARKER_START))
			qemu_plugin_register_vcpu_insn_exec_cb(insn, start, 0, NULL);
		else if (is_marker(insn, MARKER_STOP))
			qemu_plugin_register_vcpu_insn_exec_cb(insn, stop, 0, NULL);
		else if (*(const uint8_t *)qemu_plugin_insn_data(insn) == CALL_OPCODE)
			qemu_plugin_register_vcpu_insn_exec_cb(insn, note_call, 0, address);
		qemu_plugin_register_vcpu_mem_cb(insn, note_access, 0, PLUGIN_READS_AND_WRITES,
						 address);
	}
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	if (argc != 1 || strncmp(argv[0], "out=", 4))
		errx(1, "sharing: the one argument must be out=FILE");
	if (qemu_plugin_n_max_vcpus() != CPUS)
		errx(1, "sharing: the guest must have %d CPUs", CPUS);
	out = fopen(argv[0] + 4, "w");
	if (!out)
		err(1, "sharing: %s", argv[0] + 4);
	qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A QEMU plugin that counts every instruction between the markers of marker.h.
 * Unlike a sampler in the guest, it sees code that runs with interrupts off, and
 * adds nothing to what it measures. For guests with one CPU.
 *
 * Each measurement appends lines of "ADDRESS INSTRUCTIONS RUNS", one for each
 * block of code, and then "end", to the file named by the argument "out". With
 * "stores=on", each line also has the bytes that the block wrote to memory.
 * What the model NIC marks as its hardware's work is left out.
 */
#include <err.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../tests/rig/nic/hardware.h"
#include "marker.h"
#include "qemu_plugin.h"

int qemu_plugin_version = 1;

struct block {
	struct block *next;
	uint64_t address;
	uint64_t runs;
	uint64_t stored;
	size_t instructions;
};

static struct block *blocks;
static FILE *out;
static bool count_stores;
static int hardware_depth;

static void count_run(unsigned int cpu, void *block)
{
	((struct block *)block)->runs += !hardware_depth;
}

static void count_store(unsigned int cpu, uint32_t access, uint64_t address, void *block)
{
	if (!hardware_depth && qemu_plugin_mem_is_store(access))
		((struct block *)block)->stored += 1 << qemu_plugin_mem_size_shift(access);
}

static void begin_hardware(unsigned int cpu, void *unused)
{
	hardware_depth++;
}

static void end_hardware(unsigned int cpu, void *unused)
{
	hardware_depth--;
}

static void start(unsigned int cpu, void *unused)
{
	for (struct block *block = blocks; block; block = block->next) {
		block->runs = 0;
		block->stored = 0;
	}
}

static void stop(unsigned int cpu, void *unused)
{
	for (const struct block *block = blocks; block; block = block->next) {
		if (!block->runs)
			continue;
		fprintf(out, "%" PRIx64 " %zu %" PRIu64,
			block->address, block->instructions, block->runs);
		if (count_stores)
			fprintf(out, " %" PRIu64, block->stored);
		fputc('\n', out);
	}
	fputs("end\n", out);
	fflush(out);
}

static uint32_t marker_in(const void *insn)
{
	const char *bytes = qemu_plugin_insn_data(insn);
	const size_t opcode_size = strlen(MARKER_OPCODE);
	uint32_t marker = 0;

	if (qemu_plugin_insn_size(insn) == opcode_size + sizeof(marker) &&
	    !memcmp(bytes, MARKER_OPCODE, opcode_size))
		memcpy(&marker, bytes + opcode_size, sizeof(marker));
	return marker;
}

static void translate(uint64_t id, void *tb)
{
	struct block *block = malloc(sizeof(*block));

	if (!block)
		err(1, "profiler");
	*block = (struct block){
		.next = blocks,
		.address = qemu_plugin_tb_vaddr(tb),
		.instructions = qemu_plugin_tb_n_insns(tb),
	};
	blocks = block;
	qemu_plugin_register_vcpu_tb_exec_cb(tb, count_run, 0, block);

	for (size_t i = 0; i < block->instructions; i++) {
		void *insn = qemu_plugin_tb_get_insn(tb, i);
		uint32_t marker = marker_in(insn);

		if (count_stores)
			qemu_plugin_register_vcpu_mem_cb(insn, count_store, 0, QEMU_PLUGIN_MEM_RW,
							 block);
		if (marker == MARKER_START)
			qemu_plugin_register_vcpu_tb_exec_cb(tb, start, 0, NULL);
		else if (marker == MARKER_STOP)
			qemu_plugin_register_vcpu_tb_exec_cb(tb, stop, 0, NULL);
		else if (marker == MARKER_HARDWARE_BEGIN)
			qemu_plugin_register_vcpu_tb_exec_cb(tb, begin_hardware, 0, NULL);
		else if (marker == MARKER_HARDWARE_END)
			qemu_plugin_register_vcpu_tb_exec_cb(tb, end_hardware, 0, NULL);
	}
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	count_stores = argc == 2 && !strcmp(argv[1], "stores=on");
	if (argc != 1 + count_stores || strncmp(argv[0], "out=", 4))
		errx(1, "profiler: the arguments must be out=FILE[,stores=on]");
	out = fopen(argv[0] + 4, "w");
	if (!out)
		err(1, "profiler: %s", argv[0] + 4);
	qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
	return 0;
}

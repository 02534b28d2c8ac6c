// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A QEMU plugin that counts every instruction between the markers of marker.h.
 * Unlike a sampler in the guest, it sees code that runs with interrupts off, and
 * adds nothing to what it measures. For guests with one CPU.
 *
 * Each measurement appends lines of "ADDRESS INSTRUCTIONS RUNS", one for each
 * block of code, and then "end", to the file named by the argument "out".
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "marker.h"
#include "qemu_plugin.h"

int qemu_plugin_version = 1;

struct block {
	struct block *next;
	uint64_t address;
	uint64_t runs;
	size_t instructions;
};

static struct block *blocks;
static FILE *out;

static void count_run(unsigned int cpu, void *block)
{
	((struct block *)block)->runs++;
}

static void start(unsigned int cpu, void *unused)
{
	for (struct block *block = blocks; block; block = block->next)
		block->runs = 0;
}

static void stop(unsigned int cpu, void *unused)
{
	for (const struct block *block = blocks; block; block = block->next)
		if (block->runs)
			fprintf(out, "%" PRIx64 " %zu %" PRIu64 "\n",
				block->address, block->instructions, block->runs);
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
		uint32_t marker = marker_in(qemu_plugin_tb_get_insn(tb, i));

		if (marker == MARKER_START)
			qemu_plugin_register_vcpu_tb_exec_cb(tb, start, 0, NULL);
		else if (marker == MARKER_STOP)
			qemu_plugin_register_vcpu_tb_exec_cb(tb, stop, 0, NULL);
	}
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	if (argc != 1 || strncmp(argv[0], "out=", 4))
		errx(1, "profiler: the one argument must be out=FILE");
	out = fopen(argv[0] + 4, "w");
	if (!out)
		err(1, "profiler: %s", argv[0] + 4);
	qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
	return 0;
}

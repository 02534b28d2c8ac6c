/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What we use of version 1 of QEMU's plugin interface; Debian ships no header. */
#ifndef QEMU_PLUGIN_H
#define QEMU_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define QEMU_PLUGIN_MEM_RW 3

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*hook)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *tb, void (*hook)(unsigned int, void *),
					  int flags, void *data);
void qemu_plugin_register_vcpu_mem_cb(void *insn,
				      void (*hook)(unsigned int, uint32_t, uint64_t, void *),
				      int flags, int accesses, void *data);
bool qemu_plugin_mem_is_store(uint32_t access);
unsigned int qemu_plugin_mem_size_shift(uint32_t access);
size_t qemu_plugin_tb_n_insns(const void *tb);
uint64_t qemu_plugin_tb_vaddr(const void *tb);
void *qemu_plugin_tb_get_insn(const void *tb, size_t index);
size_t qemu_plugin_insn_size(const void *insn);
const void *qemu_plugin_insn_data(const void *insn);
uint64_t qemu_plugin_insn_vaddr(const void *insn);
void qemu_plugin_register_vcpu_insn_exec_cb(void *insn, void (*hook)(unsigned int, void *),
					    int flags, void *data);
int qemu_plugin_n_max_vcpus(void);

#define PLUGIN_READS_AND_WRITES	3

void qemu_plugin_register_vcpu_mem_cb(void *insn,
				      void (*hook)(unsigned int, uint32_t, uint64_t, void *),
				      int flags, int accesses, void *data);
bool qemu_plugin_mem_is_store(uint32_t info);
const void *qemu_plugin_get_hwaddr(uint32_t info, uint64_t address);
bool qemu_plugin_hwaddr_is_io(const void *place);
uint64_t qemu_plugin_hwaddr_phys_addr(const void *place);

#endif

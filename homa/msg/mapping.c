// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/timekeeping.h>

#include "mapping.h"

/* Returns a nonzero name. The start time tells it from a later process with its id. */
static u64 this_process(void)
{
	return (u64)current->tgid << 32 |
	       lower_32_bits(current->group_leader->start_time);
}

static bool same_backing(const struct homa_backing *a, const struct homa_backing *b)
{
	return a->inode == b->inode && a->origin == b->origin &&
	       a->device == b->device && a->generation == b->generation;
}

/* Returns false unless the caller has one run of shared memory at all those addresses. */
static noinline bool find_backing(const struct homa_mapping *mapping, struct homa_backing *backing)
{
	unsigned long at = mapping->start;
	struct vm_area_struct *vma;
	struct homa_backing part;
	struct inode *inode;

	mmap_read_lock(current->mm);
	for (; at < mapping->end; at = vma->vm_end) {
		vma = vma_lookup(current->mm, at);
		if (!vma || !(vma->vm_flags & VM_SHARED) || !vma->vm_file)
			break;
		inode = file_inode(vma->vm_file);
		part = (struct homa_backing) {
			.inode = inode->i_ino,
			.origin = vma->vm_pgoff - (vma->vm_start >> PAGE_SHIFT),
			.device = inode->i_sb->s_dev,
			.generation = inode->i_generation,
		};
		if (at == mapping->start)
			*backing = part;
		else if (!same_backing(backing, &part))
			break;
	}
	mmap_read_unlock(current->mm);
	return at >= mapping->end;
}

void homa_mapping_init(struct homa_mapping *mapping, void __user *start,
		       u64 length)
{
	*mapping = (struct homa_mapping) {
		.start = (unsigned long)start,
		.end = (unsigned long)start + length,
		.owner = this_process(),
		.exec_id = current->self_exec_id,
		.stack = current->mm->start_stack,
		.created = ktime_get_ns(),
	};
	mapping->shared = find_backing(mapping, &mapping->backing);
}

/* A fork of the owner's program that is younger than the pool has a copy of it. */
static bool inherited(const struct homa_mapping *mapping)
{
	return current->self_exec_id == mapping->exec_id &&
	       current->mm->start_stack == mapping->stack &&
	       current->group_leader->start_time >= mapping->created;
}

/* Whether the caller can only have a copy of the pool that is not the owner's. */
bool homa_mapping_is_copy(const struct homa_mapping *mapping)
{
	return !mapping->shared && this_process() != mapping->owner;
}

static bool has_pool(const struct homa_mapping *mapping, u64 self)
{
	struct homa_backing backing;

	if (likely(self == mapping->owner && current->self_exec_id == mapping->exec_id))
		return true;
	if (!mapping->shared)
		return inherited(mapping);
	return find_backing(mapping, &backing) && same_backing(&backing, &mapping->backing);
}

/* Name a reader's view, or return -EFAULT if it does not have the pool. A child may have
 * siblings that have yet to read, so the first child already sets @forked.
 */
int homa_mapping_view(struct homa_mapping *mapping, u64 *view)
{
	u64 self = this_process();

	if (!has_pool(mapping, self))
		return -EFAULT;
	*view = mapping->shared ? 0 : self;
	if (unlikely(self != mapping->owner) && !mapping->shared && !READ_ONCE(mapping->forked))
		WRITE_ONCE(mapping->forked, true);
	return 0;
}

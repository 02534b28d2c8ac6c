/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Memory that a program lends us for longer than one system call. Its addresses mean
 * something in that process alone, so only its threads read or write it.
 */
#ifndef _HOMA_MSG_BUFFER_H
#define _HOMA_MSG_BUFFER_H

#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/uio.h>

struct homa_buffer {
	u64 length;
	u32 count;
	struct iovec iov[];
};

/* A process, and the program that it runs. @process is NULL for nobody. */
struct homa_owner {
	struct pid *process;
	u32 exec_id;
};

static inline void homa_buffer_iter(const struct homa_buffer *buffer, unsigned int direction,
				    u64 offset, struct iov_iter *iter)
{
	iov_iter_init(iter, direction, buffer->iov, buffer->count, buffer->length);
	iov_iter_advance(iter, offset);
}

static inline struct homa_owner homa_owner_get(void)
{
	return (struct homa_owner) { get_pid(task_tgid(current)), current->self_exec_id };
}

/* Without the owner's lock, the answer may be out of date. */
static inline bool homa_owner_is_current(const struct homa_owner *owner)
{
	return READ_ONCE(owner->process) == task_tgid(current) &&
	       READ_ONCE(owner->exec_id) == (u32)current->self_exec_id;
}

s64 homa_iovecs_read(struct iovec *iov, const void __user *from, u32 count);
struct homa_buffer *homa_buffer_import(const void __user *from, u32 count);
struct task_struct *homa_living_leader(struct pid *process);
bool homa_owner_is_gone(const struct homa_owner *owner);

#endif /* _HOMA_MSG_BUFFER_H */

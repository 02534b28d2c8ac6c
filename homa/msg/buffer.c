// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/compat.h>
#include <linux/homa.h>
#include <linux/slab.h>

#include "buffer.h"

static int read_compat(struct iovec *iov, const struct compat_iovec __user *from, u32 count)
{
	struct compat_iovec one;

	while (count--) {
		if (copy_from_user(&one, from++, sizeof(one)))
			return -EFAULT;
		*iov++ = (struct iovec) { compat_ptr(one.iov_base), one.iov_len };
	}
	return 0;
}

/* Returns the total length. import_iovec() would silently cut that to 2 GiB. */
s64 homa_iovecs_read(struct iovec *iov, const void __user *from, u32 count)
{
	u64 room = min_t(u64, HOMA_MAX_LARGE_LENGTH, SIZE_MAX), length = 0;

	if (in_compat_syscall() ? read_compat(iov, from, count) :
				  copy_from_user(iov, from, count * sizeof(*iov)))
		return -EFAULT;
	for (; count--; iov++) {
		if (iov->iov_len > room - length)
			return -EMSGSIZE;
		if (!access_ok(iov->iov_base, iov->iov_len))
			return -EFAULT;
		length += iov->iov_len;
	}
	return length;
}

/* @from is an array of struct iovec. Free the result with kfree(). */
noinline struct homa_buffer *homa_buffer_import(const void __user *from, u32 count)
{
	struct homa_buffer *buffer;
	s64 length;

	if (count > UIO_MAXIOV)
		return ERR_PTR(-EINVAL);
	buffer = kmalloc(struct_size(buffer, iov, count), GFP_KERNEL_ACCOUNT);
	if (!buffer)
		return ERR_PTR(-ENOMEM);
	length = homa_iovecs_read(buffer->iov, from, count);
	if (length < 0) {
		kfree(buffer);
		return ERR_PTR(length);
	}
	buffer->length = length;
	buffer->count = count;
	return buffer;
}

/* Returns NULL once all the threads of @process have exited. The caller holds RCU. */
struct task_struct *homa_living_leader(struct pid *process)
{
	struct task_struct *leader = pid_task(process, PIDTYPE_TGID);

	if (leader && READ_ONCE(leader->exit_state) && thread_group_empty(leader))
		return NULL;
	return leader;
}

/* The caller holds RCU. */
bool homa_owner_is_gone(const struct homa_owner *owner)
{
	struct task_struct *leader = homa_living_leader(owner->process);

	return !leader || (u32)READ_ONCE(leader->self_exec_id) != owner->exec_id;
}

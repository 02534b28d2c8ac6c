# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# cython: auto_pickle=False
"""The collectives library, with lifetimes that Python can rely on.

A buffer is anything with data_ptr() and nbytes, such as a contiguous tensor.
A group holds its calls, and they their buffers, until they are seen to end.
The GIL guards every field here, and is released only to wait.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.errno cimport EBADF, EINPROGRESS, ENOBUFS, errno
from libc.stdint cimport int64_t, uint32_t, uintptr_t

from homa._libcollectives cimport *
from homa._libhoma cimport homa_strerror, iovec

import os
from math import ceil
from time import monotonic

cdef enum:
    # The library's waits ignore signals, so Python gets a turn this often.
    SIGNAL_CHECK_MS = 100

ANY_RANK = HOMA_ANY_RANK
TYPES = dict(int8=HOMA_INT8, uint8=HOMA_UINT8, int16=HOMA_INT16,
             uint16=HOMA_UINT16, int32=HOMA_INT32, uint32=HOMA_UINT32,
             int64=HOMA_INT64, uint64=HOMA_UINT64, float16=HOMA_FLOAT16,
             bfloat16=HOMA_BFLOAT16, float32=HOMA_FLOAT32,
             float64=HOMA_FLOAT64)
OPS = dict(SUM=HOMA_SUM, PRODUCT=HOMA_PRODUCT, MIN=HOMA_MIN, MAX=HOMA_MAX,
           AVG=HOMA_AVERAGE, BAND=HOMA_AND, BOR=HOMA_OR, BXOR=HOMA_XOR)

# The Groups that have a handle. They share one socket.
cdef list groups = []


cdef error_for(int number, const char *text):
    if not text:
        text = homa_strerror(number)
    return OSError(number, text.decode(errors="replace"))


cdef void *address(buffer, size_t length) except *:
    """None stands for a buffer that this rank does not use."""
    if buffer is None:
        return NULL
    if buffer.nbytes != length:
        raise ValueError(f"a tensor has {buffer.nbytes} bytes, where the call "
                         f"needs {length}")
    return <void *><uintptr_t>buffer.data_ptr()


@cython.final
cdef class Call:
    """One call of the library, which may still be under way."""

    cdef Group group
    cdef homa_work *handle
    cdef object buffers
    cdef int waiters
    cdef bint ended
    cdef readonly int result
    cdef readonly object error

    def wait(self, timeout=None):
        """Says whether the call has ended, well or not."""
        cdef int64_t left = SIGNAL_CHECK_MS

        if timeout is not None:
            deadline = monotonic() + timeout
        while not self.ended and left > 0:
            PyErr_CheckSignals()
            if timeout is not None:
                left = max(ceil((deadline - monotonic()) * 1000), 0)
            self.await_end(min(left, SIGNAL_CHECK_MS))
        return self.ended

    cdef await_end(self, int64_t timeout_ms):
        cdef int result, number

        if self.ended:
            return
        self.waiters += 1
        with nogil:
            result = homa_work_wait(self.handle, timeout_ms)
            number = errno
        self.waiters -= 1
        if result >= 0:
            self.result = result
            self.ended = True
        elif number != EINPROGRESS:
            self.error = self.group.error(number)
            self.ended = True
        if self.ended and not self.waiters and self.handle:
            homa_work_free(self.handle)
            self.handle = NULL
            self.buffers = None
            self.group.calls.discard(self)
            self.group.free_if_unused()


@cython.final
cdef class Group:
    """This rank's end of a group. It lives until it is closed."""

    cdef homa_group *handle
    cdef set calls
    cdef Py_ssize_t size
    cdef int64_t timeout_ms
    cdef str why_closed
    cdef readonly bytes name

    def __cinit__(self):
        cdef homa_group *sibling = NULL
        cdef homa_name name

        if groups:
            sibling = (<Group>groups[0]).handle
        self.handle = homa_group_open(NULL, sibling, HOMA_GROUP_CONFIRM)
        if not self.handle:
            raise error_for(errno, NULL)
        self.calls = set()
        groups.append(self)
        homa_group_name(self.handle, &name)
        self.name = (<char *>&name)[:sizeof(name)]
        self.set_timeout(None)

    cdef error(self, int number):
        return error_for(number, homa_group_error(self.handle, NULL))

    cdef homa_group *usable(self) except NULL:
        if self.why_closed:
            raise OSError(EBADF, self.why_closed)
        return self.handle

    def join(self, bytes names not None):
        """Takes all the names, end to end, and returns our rank."""
        if len(names) % sizeof(homa_name):
            raise ValueError("the ranks' names have the wrong length")
        self.size = len(names) // sizeof(homa_name)
        cdef int rank = homa_group_join(
            self.usable(), <homa_name *><char *>names, self.size)
        if rank < 0:
            raise self.error(errno)
        return rank

    def set_timeout(self, seconds):
        """Limits the calls that begin from now on."""
        self.timeout_ms = -1 if seconds is None else ceil(seconds * 1000)

    def abort(self):
        if not self.why_closed:
            homa_group_abort(self.handle)

    def close(self):
        """Aborts the group if any of its calls has yet to end."""
        if self.why_closed:
            return
        self.why_closed = "the group has been destroyed"
        for call in list(self.calls):
            (<Call>call).await_end(0)
            if not (<Call>call).ended:
                homa_group_abort(self.handle)
                (<Call>call).await_end(-1)
        self.free_if_unused()

    cdef free_if_unused(self):
        cdef homa_group *handle = self.handle

        if not self.why_closed or self.calls or not handle:
            return
        self.handle = NULL
        groups.remove(self)
        with nogil:
            homa_group_close(handle)

    cdef Call prepare(self, buffers):
        """No Python may run from here to begun(): it could close the group."""
        cdef Call call = Call.__new__(Call)

        call.group = self
        call.buffers = buffers
        homa_group_set_timeout(self.usable(), self.timeout_ms)
        return call

    cdef Call begun(self, Call call, int status):
        if status < 0 and errno == ENOBUFS:
            raise OSError(ENOBUFS, "too many unfinished sends to one rank")
        if status < 0:
            raise self.error(errno)
        self.calls.add(call)
        return call

    def all_reduce(self, data, size_t count, homa_type kind, homa_op op):
        cdef void *start = address(data, data.nbytes)
        cdef Call call = self.prepare(data)
        return self.begun(call, homa_all_reduce(
            self.handle, start, start, count, kind, op, &call.handle))

    def reduce_scatter(self, source, target, size_t count, homa_type kind,
                       homa_op op):
        cdef void *read = address(source, target.nbytes * self.size)
        cdef void *write = address(target, target.nbytes)
        cdef Call call = self.prepare((source, target))
        return self.begun(call, homa_reduce_scatter(
            self.handle, read, write, count, kind, op, &call.handle))

    def reduce(self, source, target, size_t count, homa_type kind, homa_op op,
               int root):
        cdef void *read = address(source, source.nbytes)
        cdef void *write = address(target, source.nbytes)
        cdef Call call = self.prepare((source, target))
        return self.begun(call, homa_reduce(
            self.handle, read, write, count, kind, op, root, &call.handle))

    def all_gather(self, source, target):
        cdef size_t length = source.nbytes
        cdef void *read = address(source, length)
        cdef void *write = address(target, length * self.size)
        cdef Call call = self.prepare((source, target))
        return self.begun(call, homa_all_gather(
            self.handle, read, write, length, &call.handle))

    def gather(self, source, target, int root):
        cdef size_t length = source.nbytes
        cdef void *read = address(source, length)
        cdef void *write = address(target, length * self.size)
        cdef Call call = self.prepare((source, target))
        return self.begun(call, homa_gather(
            self.handle, read, write, length, root, &call.handle))

    def scatter(self, source, target, int root):
        cdef size_t length = target.nbytes
        cdef void *read = address(source, length * self.size)
        cdef void *write = address(target, length)
        cdef Call call = self.prepare((source, target))
        return self.begun(call, homa_scatter(
            self.handle, read, write, length, root, &call.handle))

    def broadcast(self, data, int root):
        cdef size_t length = data.nbytes
        cdef void *start = address(data, length)
        cdef Call call = self.prepare(data)
        return self.begun(call, homa_broadcast(
            self.handle, start, length, root, &call.handle))

    def all_to_all(self, sources, targets):
        cdef tuple buffers = (*sources, *targets)
        cdef iovec *parts
        cdef Call call

        if len(sources) != self.size or len(targets) != self.size:
            raise ValueError("the call needs a tensor for each rank")
        parts = <iovec *>PyMem_Malloc(len(buffers) * sizeof(iovec))
        if not parts:
            raise MemoryError()
        try:
            for i, buffer in enumerate(buffers):
                parts[i].iov_len = buffer.nbytes
                parts[i].iov_base = address(buffer, parts[i].iov_len)
            call = self.prepare(buffers)
            return self.begun(call, homa_all_to_all_uneven(
                self.handle, parts, parts + self.size, &call.handle))
        finally:
            PyMem_Free(parts)

    def barrier(self):
        cdef Call call = self.prepare(None)
        return self.begun(call, homa_barrier(self.handle, &call.handle))

    def send(self, data, int rank, uint32_t tag):
        cdef size_t length = data.nbytes
        cdef void *start = address(data, length)
        cdef Call call = self.prepare(data)
        return self.begun(call, homa_send_to(
            self.handle, start, length, rank, tag, &call.handle))

    def receive(self, data, int rank, uint32_t tag):
        cdef size_t length = data.nbytes
        cdef void *start = address(data, length)
        cdef Call call = self.prepare(data)
        return self.begun(call, homa_receive_from(
            self.handle, start, length, rank, tag, &call.handle))


def after_fork():
    cdef Group group
    cdef Call call

    for group in groups:
        group.why_closed = "the group belongs to the parent process"
        group.handle = NULL
        for call in group.calls:
            call.error = OSError(EBADF, group.why_closed)
            call.ended = True
    groups.clear()


os.register_at_fork(after_in_child=after_fork)

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# cython: auto_pickle=False
"""libhoma's sockets and messages, with lifetimes that Python can rely on.

The GIL guards every field here. A Socket belongs to one process, and its C
socket lives until it is closed, no thread is inside the library with it, and
none of its messages is referenced.
"""

cimport cython
from cpython.buffer cimport (PyBUF_SIMPLE, PyBUF_WRITABLE, PyBuffer_FillInfo,
                             PyBuffer_Release, PyObject_GetBuffer)
from cpython.bytearray cimport PyByteArray_FromStringAndSize
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.ref cimport Py_XDECREF, PyObject
from libc.math cimport INFINITY, isnan
from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcpy, memset

from homa._libhoma cimport *

import os
from socket import inet_ntop

cdef extern from "Python.h":
    object PyMemoryView_FromObject(object)
    int run_signal_handlers "PyErr_CheckSignals" ()
    bint raised_by_signal "!!PyErr_Occurred" ()
    # These raise the exception that is pending afterwards, if there is one.
    int check_signals "PyErr_CheckSignals" () except -1
    int check_exception "!!PyErr_Occurred" () except 1

cdef enum:
    BATCH = 16
    POOL_BYTES = 64 << 20
    # Each may pin a whole bpage, and a full pool would stall the socket.
    MOST_HELD = 256

PROTOCOL = IPPROTO_HOMA

# The addresses of all Sockets, for after_fork()
cdef set sockets = set()


def error_for(int number):
    """Only a deadline is a TimeoutError, unlike in OSError's own mapping."""
    if number == ESHUTDOWN:
        return OSError(EBADF, "the Homa socket is closed")
    if number == EMSGSIZE:
        return OSError(number, "message too long for its receiver's limit, "
                               "or for the buffer that it was to land in")
    kind = OSError
    if number == ETIME:
        kind = TimeoutError
    elif number in (ENOTCONN, EPROTONOSUPPORT):
        kind = ConnectionRefusedError
    elif number in (ETIMEDOUT, EHOSTUNREACH, ENETUNREACH):
        kind = ConnectionError
    return kind(number, homa_strerror(number).decode(errors="replace"))


cdef int64_t to_nanoseconds(timeout) except -1:
    """Returns 0 for no deadline."""
    if timeout is None:
        return 0
    cdef double seconds = timeout
    if isnan(seconds):
        raise ValueError("the timeout is not a number")
    if seconds <= 0:
        raise error_for(ETIME)
    return <int64_t>(seconds * 1e9) + 1 if seconds < 1e9 else 0


cdef int carry_on(void *unused) noexcept with gil:
    """A handler's exception stays pending until the library returns."""
    return run_signal_handlers() == 0


@cython.final
cdef class Peer:
    """A server's address, in the forms that both families of socket take."""

    cdef homa_addr in4, in6

    def __cinit__(self, bytes host not None, uint16_t port, uint32_t scope):
        if len(host) != 16:
            raise ValueError("not an IPv6 or mapped address")
        self.in6.in6.sin6_family = AF_INET6
        self.in6.in6.sin6_port = htons(port)
        self.in6.in6.sin6_scope_id = scope
        memcpy(&self.in6.in6.sin6_addr, <char *>host, 16)
        self.in4 = self.in6
        if IN6_IS_ADDR_V4MAPPED(&self.in6.in6.sin6_addr):
            self.in4.in4.sin_family = AF_INET
            memcpy(&self.in4.in4.sin_addr, <char *>host + 12, 4)


@cython.final
@cython.internal
cdef class Buffers:
    """The program's buffers, which cannot move or go while this exists."""

    cdef Py_buffer *views
    cdef iovec *iov
    cdef int count
    cdef size_t length

    def __dealloc__(self):
        for i in range(self.count):
            PyBuffer_Release(&self.views[i])
        PyMem_Free(self.views)
        PyMem_Free(self.iov)


cdef Buffers borrow(data, int flags):
    cdef tuple parts = (tuple(data) if isinstance(data, (list, tuple))
                        else (data,))
    cdef Buffers held = Buffers.__new__(Buffers)
    cdef Py_buffer *view

    if len(parts) > 1024:
        raise ValueError("a message has at most 1024 parts")
    held.views = <Py_buffer *>PyMem_Malloc(len(parts) * sizeof(Py_buffer))
    held.iov = <iovec *>PyMem_Malloc(len(parts) * sizeof(iovec))
    if not held.views or not held.iov:
        raise MemoryError()
    for part in parts:
        view = &held.views[held.count]
        PyObject_GetBuffer(part, view, flags)
        held.iov[held.count].iov_base = view.buf
        held.iov[held.count].iov_len = view.len
        held.length += view.len
        held.count += 1
    if not held.length:
        raise ValueError("a message has at least one byte")
    return held


@cython.final
@cython.internal
cdef class Call:
    """A request, with all that must last until its outcome."""

    cdef homa_out out
    cdef Buffers data, place
    cdef object into, future, cancelled


@cython.final
@cython.internal
@cython.no_gc
cdef class Message:
    """Owns a received message's memory, on behalf of its memoryviews."""

    cdef Socket socket
    cdef homa_msg msg

    def __getbuffer__(self, Py_buffer *view, int flags):
        # Cython has put a reference to None where the next call writes.
        Py_XDECREF(<PyObject *>view.obj)
        PyBuffer_FillInfo(view, self, self.msg.iov[0].iov_base,
                          homa_length(&self.msg), False, flags)

    def __dealloc__(self):
        if self.socket is not None:
            self.socket.held -= 1
            self.socket.give_back(&self.msg)
            self.socket.settle()


@cython.final
cdef class Request:
    """What a server's handler is given. The message is in data."""

    cdef readonly object data
    cdef Socket socket      # None once the request is answered or refused
    cdef homa_msg name      # only its id and peer

    def __init__(self):
        raise TypeError("only a server makes requests")

    @property
    def peer(self):
        """The caller's host and port."""
        cdef sockaddr_in6 *in6 = &self.name.peer.in6
        cdef char *address = <char *>&in6.sin6_addr

        if in6.sin6_family == AF_INET:
            address = <char *>&self.name.peer.in4.sin_addr
            host = inet_ntop(AF_INET, address[:4])
        elif IN6_IS_ADDR_V4MAPPED(&in6.sin6_addr):
            host = inet_ntop(AF_INET, address[12:16])
        else:
            host = inet_ntop(AF_INET6, address[:16])
            if in6.sin6_scope_id:
                host += f"%{in6.sin6_scope_id}"
        return host, ntohs(in6.sin6_port)

    def time_left(self):
        """Seconds that the caller will still wait: 0 if gone, or math.inf."""
        if self.socket is None or self.socket.closed:
            return 0.0
        cdef int64_t left = homa_time_left(self.socket.sock, &self.name)
        if left < 0:
            raise error_for(errno)
        return INFINITY if left == HOMA_NO_DEADLINE else left / 1e9


@cython.final
@cython.no_gc_clear
cdef class Socket:
    cdef homa_socket *sock
    cdef readonly bint closed
    cdef bint ipv6
    cdef bint detached          # its descriptor no longer names the socket
    cdef size_t limit
    cdef int users              # threads inside the library
    cdef Py_ssize_t held        # Messages
    cdef dict calls             # from start(), by cookie
    cdef Socket heir

    # Finished messages, whose space the next receiving call returns for free
    cdef homa_msg spent[BATCH]
    cdef int num_spent

    def __cinit__(self, size_t limit, listener=None):
        """Makes a client, or a server on the name of a bound socket."""
        self.limit = limit
        self.calls = {}
        sockets.add(<uintptr_t><void *>self)
        if listener is None:
            self.open_client()
        else:
            self.adopt(listener.fileno())
        self.keep_messages_whole()
        homa_on_signal(self.sock, carry_on, NULL)

    def __dealloc__(self):
        sockets.discard(<uintptr_t><void *>self)
        homa_close(self.sock)

    cdef open_client(self):
        self.sock = homa_open(AF_INET6, 0, POOL_BYTES)
        self.ipv6 = self.sock != NULL
        if not self.sock and errno in (EAFNOSUPPORT, ENOPKG):
            self.sock = homa_open(AF_INET, 0, POOL_BYTES)
        if not self.sock or homa_take_large(self.sock, self.limit):
            raise error_for(errno)

    cdef adopt(self, int listener):
        cdef int number, fd = fcntl(listener, F_DUPFD_CLOEXEC, 0)

        if fd < 0:
            raise error_for(errno)
        self.sock = homa_adopt(fd, POOL_BYTES, self.limit)
        if not self.sock:
            number = errno
            close(fd)
            raise error_for(number)

    cdef keep_messages_whole(self):
        """The pool would split what exceeds a bpage. Have that offered, and
        libhoma gives it one mapping, as it does a large message."""
        cdef homa_large_args args
        cdef socklen_t size = sizeof(args)
        cdef int fd = homa_fd(self.sock)

        if getsockopt(fd, IPPROTO_HOMA, SO_HOMA_LARGE, &args, &size):
            raise error_for(errno)
        args.offer_above = HOMA_BPAGE_SIZE
        if setsockopt(fd, IPPROTO_HOMA, SO_HOMA_LARGE, &args, size):
            raise error_for(errno)

    def successor(self):
        """The client that replaces this one, whichever thread asks."""
        fresh = Socket(self.limit)
        if self.heir is None:
            self.heir = fresh
        return self.heir

    def fileno(self):
        return -1 if self.closed else homa_fd(self.sock)

    # Ending

    def drain(self):
        if self.closed:
            return
        self.enter()
        with nogil:
            failed = homa_drain(self.sock)
        number = self.leave(failed)
        if number and number != ESHUTDOWN:
            raise error_for(number)

    def shutdown(self):
        if not self.closed:
            shutdown(homa_fd(self.sock), SHUT_RDWR)

    def close(self):
        """Returns the futures of the calls that this ends."""
        if self.users:
            self.shutdown()
        self.closed = True
        self.settle()
        calls, self.calls = self.calls, {}
        return [(<Call>call).future for call in calls.values()]

    cdef void detach(self) noexcept:
        """Lets go of the kernel's socket, but keeps the messages' memory."""
        if self.detached:
            return
        cdef int stand_in = eventfd(0, EFD_CLOEXEC)
        ioctl(homa_fd(self.sock), HOMAIOCRECALL, NULL)
        if stand_in >= 0:
            self.detached = dup3(stand_in, homa_fd(self.sock), O_CLOEXEC) >= 0
            close(stand_in)

    cdef void settle(self) noexcept:
        if not self.closed or self.users or not self.sock:
            return
        if self.held:
            self.detach()
        else:
            homa_close(self.sock)
            self.sock = NULL

    cdef int enter(self) except -1:
        if self.closed:
            raise error_for(ESHUTDOWN)
        self.users += 1
        return 0

    cdef int leave(self, bint failed) noexcept:
        """Returns the error of the library's call, or 0."""
        cdef int number = errno if failed else 0

        self.users -= 1
        self.settle()
        return ESHUTDOWN if failed and self.closed else number

    # Messages

    cdef void give_back(self, homa_msg *msg) noexcept:
        cdef bint in_pool = homa_length(msg) <= HOMA_BPAGE_SIZE

        if in_pool and self.closed:
            return
        if in_pool and self.num_spent < BATCH:
            self.spent[self.num_spent] = msg[0]
            self.num_spent += 1
        else:
            homa_release(self.sock, msg)

    cdef void recycle(self, homa_msg *msg) noexcept:
        if self.num_spent:
            self.num_spent -= 1
            msg[0] = self.spent[self.num_spent]
        else:
            memset(msg, 0, sizeof(homa_msg))

    cdef view_of(self, homa_msg *msg):
        """Takes over msg. Call it between enter() and leave()."""
        cdef Message message = Message.__new__(Message)
        cdef size_t length = homa_length(msg)

        message.socket = self
        message.msg = msg[0]
        self.held += 1
        # A request is in pieces only if it beat keep_messages_whole().
        if msg.iovcnt == 1 and (self.held <= MOST_HELD or
                                length > HOMA_BPAGE_SIZE):
            return PyMemoryView_FromObject(message)
        copy = PyByteArray_FromStringAndSize(NULL, length)
        homa_copy(msg, 0, <char *>copy, length)
        return PyMemoryView_FromObject(copy)

    # Clients

    cdef Call prepare(self, Peer peer, data, timeout, into):
        cdef Call call = Call.__new__(Call)

        call.data = borrow(data, PyBUF_SIMPLE)
        call.out.to = &peer.in6.sa if self.ipv6 else &peer.in4.sa
        call.out.iov = call.data.iov
        call.out.iovcnt = call.data.count
        if into is not None:
            call.into = PyMemoryView_FromObject(into).cast("B")
            call.place = borrow(call.into, PyBUF_WRITABLE)
            call.out.into = call.place.iov
            call.out.intocnt = 1
        call.out.timeout_ns = to_nanoseconds(timeout)
        return call

    cdef response_to(self, Call call, homa_msg *msg):
        if call.into is None:
            return self.view_of(msg)
        return call.into[:homa_length(msg)]

    def call(self, Peer peer not None, data, timeout, into):
        cdef Call call = self.prepare(peer, data, timeout, into)
        cdef homa_msg msg

        self.enter()
        try:
            self.recycle(&msg)
            with nogil:
                failed = homa_invoke(self.sock, &call.out, &msg)
                number = errno
            if raised_by_signal():
                # The response may have won the race with the cancellation.
                homa_release(self.sock, &msg)
                check_exception()
            if failed:
                raise error_for(ESHUTDOWN if self.closed else number)
            return self.response_to(call, &msg)
        finally:
            self.leave(False)

    def start(self, Peer peer not None, data, timeout, into, future):
        """Returns False if send memory is full. collect() sets the future."""
        cdef Call call = self.prepare(peer, data, timeout, into)
        cdef int count = 1

        call.future = future
        call.out.cookie = <uintptr_t><void *>future
        # A copy of a large message might have to wait for its receiver.
        if call.data.length > HOMA_MAX_MESSAGE_LENGTH:
            call.out.flags = MSG_ZEROCOPY
        self.enter()
        with nogil:
            homa_exchange(self.sock, &call.out, &count, NULL, 0, MSG_DONTWAIT)
        number = self.leave(count == 0)
        if number == EAGAIN:
            return False
        if number or self.closed:
            raise error_for(number or ESHUTDOWN)
        if not call.out.flags:
            call.data = None
        self.calls[call.out.cookie] = call
        return True

    def cancel(self, future):
        """The call keeps its buffers until collect() has its outcome."""
        cdef Call call = self.calls.get(<uintptr_t><void *>future)

        if call is not None and not self.closed:
            homa_abort(self.sock, call.out.id, ECANCELED)
            if call.out.flags or call.into is not None:
                self.collect()

    def release_of(self, future):
        """Returns a future for when a cancelled call's buffers are free."""
        cdef Call call = self.calls.get(<uintptr_t><void *>future)

        if call is None or not (call.out.flags or call.into is not None):
            return None
        # The old one's address is the cookie, so it must not be reused.
        call.cancelled = future
        call.future = future.get_loop().create_future()
        return call.future

    def collect(self):
        cdef homa_msg msgs[BATCH]
        cdef int i, count

        self.enter()
        try:
            for i in range(BATCH):
                self.recycle(&msgs[i])
            with nogil:
                count = homa_exchange(self.sock, NULL, NULL, msgs, BATCH,
                                      MSG_DONTWAIT)
            if count < 0 and errno not in (EAGAIN, EINTR):
                raise error_for(errno)
            # Python code may raise at any point, so it runs only afterwards.
            outcomes = [self.outcome_of(&msgs[i]) for i in range(count)]
        finally:
            self.leave(False)
        for future, error, response in outcomes:
            if future is None or future.done():
                continue
            if error:
                future.set_exception(error_for(error))
            else:
                future.set_result(response)

    cdef tuple outcome_of(self, homa_msg *msg):
        cdef Call call = self.calls.pop(msg.cookie, None)

        if call is None:
            homa_release(self.sock, msg)
            return None, 0, None
        if msg.error:
            return call.future, msg.error, None
        return call.future, 0, self.response_to(call, msg)

    # Servers

    def receive(self, bint wait):
        """Returns None if no request came. Raises EOFError at the end."""
        cdef Request request = Request.__new__(Request)
        cdef int flags = 0 if wait else MSG_DONTWAIT
        cdef homa_msg *msg = &request.name

        if self.closed:
            raise EOFError()
        self.enter()
        try:
            self.recycle(msg)
            with nogil:
                failed = homa_recv(self.sock, msg, flags)
                number = errno
            if not failed:
                request.data = self.view_of(msg)
                request.socket = self
                return request
        finally:
            self.leave(False)
        if msg.id or number in (EAGAIN, EINTR):
            return None
        if number == ESHUTDOWN or self.closed:
            raise EOFError()
        raise error_for(number)

    def reply(self, Request request not None, data, bint wait):
        """Returns False if it would have to wait, and may not."""
        cdef Buffers held = borrow(data, PyBUF_SIMPLE)
        cdef int flags = 0 if wait else MSG_DONTWAIT

        while request.socket is self and not self.closed:
            self.enter()
            with nogil:
                failed = homa_reply(self.sock, &request.name, held.iov,
                                    held.count, flags)
            number = self.leave(failed)
            check_exception()
            if number == EINTR:
                check_signals()
            elif not wait and number in (EAGAIN, EMSGSIZE):
                return False
            elif number == ESHUTDOWN:
                break
            elif number:
                raise error_for(number)
            else:
                request.socket = None
        return True

    def finish(self, Request request not None):
        """Fails the call, unless it has been answered."""
        if request.socket is self and not self.closed:
            homa_refuse(self.sock, &request.name)
        request.socket = None


def after_fork():
    """A child must neither use its parent's sockets nor keep them open."""
    cdef Socket each

    for each in [<Socket><void *><uintptr_t>at for at in list(sockets)]:
        each.closed = True
        each.settle()
        if each.sock:
            each.detach()


os.register_at_fork(after_in_child=after_fork)

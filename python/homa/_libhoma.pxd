# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# What the extension uses of libhoma, and of the C library.
from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t

cdef extern from "<netinet/in.h>" nogil:
    enum: AF_INET, AF_INET6, MSG_DONTWAIT, MSG_ZEROCOPY, SHUT_RDWR
    ctypedef unsigned int socklen_t

    struct sockaddr:
        int sa_family
    struct in_addr:
        pass
    struct in6_addr:
        pass
    struct sockaddr_in:
        int sin_family
        uint16_t sin_port
        in_addr sin_addr
    struct sockaddr_in6:
        int sin6_family
        uint16_t sin6_port
        in6_addr sin6_addr
        uint32_t sin6_scope_id

    uint16_t htons(uint16_t)
    uint16_t ntohs(uint16_t)
    bint IN6_IS_ADDR_V4MAPPED(const in6_addr *)
    int getsockopt(int, int, int, void *, socklen_t *)
    int setsockopt(int, int, int, const void *, socklen_t)
    int shutdown(int, int)

cdef extern from "<sys/eventfd.h>" nogil:
    enum: EFD_CLOEXEC
    int eventfd(unsigned int, int)

cdef extern from "<sys/ioctl.h>" nogil:
    int ioctl(int, unsigned long, ...)

cdef extern from "<fcntl.h>" nogil:
    enum: F_DUPFD_CLOEXEC, O_CLOEXEC
    int fcntl(int, int, ...)

cdef extern from "<unistd.h>" nogil:
    int close(int)
    int dup3(int, int, int)

cdef extern from "<errno.h>" nogil:
    int errno
    enum: EAFNOSUPPORT, EAGAIN, EBADF, ECANCELED, ECONNRESET, EHOSTUNREACH
    enum: EINTR, EMSGSIZE, ENETUNREACH, ENOPKG, ENOTCONN, EPROTONOSUPPORT
    enum: ESHUTDOWN, ETIME, ETIMEDOUT

cdef extern from "homa.h" nogil:
    enum: IPPROTO_HOMA, SO_HOMA_LARGE, HOMA_BPAGE_SIZE, HOMA_MAX_MESSAGE_LENGTH
    const unsigned long HOMAIOCRECALL
    const int64_t HOMA_NO_DEADLINE

    struct iovec:
        void *iov_base
        size_t iov_len
    struct homa_large_args:
        uint64_t offer_above
    struct homa_socket
    union homa_addr:
        sockaddr sa
        sockaddr_in in4
        sockaddr_in6 in6
    struct homa_msg:
        uint64_t id
        uint64_t cookie
        homa_addr peer
        int iovcnt
        int error
        iovec iov[1]
    struct homa_out:
        const sockaddr *to
        const iovec *iov
        const iovec *into
        int iovcnt
        int intocnt
        int flags
        uint64_t cookie
        uint64_t id
        uint64_t timeout_ns

    homa_socket *homa_open(int family, uint16_t port, size_t pool_bytes)
    homa_socket *homa_adopt(int fd, size_t pool_bytes, size_t limit)
    void homa_close(homa_socket *)
    int homa_drain(homa_socket *)
    int homa_fd(const homa_socket *)
    int homa_take_large(homa_socket *, size_t limit)
    void homa_on_signal(homa_socket *, int (*)(void *) noexcept nogil, void *)

    int homa_invoke(homa_socket *, homa_out *, homa_msg *)
    int homa_exchange(homa_socket *, homa_out *, int *, homa_msg *, int, int)
    int homa_abort(homa_socket *, uint64_t id, int error)
    int homa_recv(homa_socket *, homa_msg *, int flags)
    int homa_reply(homa_socket *, const homa_msg *, const iovec *, int, int)
    int homa_refuse(homa_socket *, const homa_msg *)
    int64_t homa_time_left(homa_socket *, const homa_msg *)

    bint homa_is_request(const homa_msg *)
    size_t homa_length(const homa_msg *)
    size_t homa_copy(const homa_msg *, size_t offset, void *, size_t length)
    int homa_release(homa_socket *, homa_msg *)
    const char *homa_strerror(int error)

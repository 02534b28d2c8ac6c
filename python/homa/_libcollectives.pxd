# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
from libc.stdint cimport int64_t, uint32_t

from homa._libhoma cimport iovec

cdef extern from "homa_collectives.h" nogil:
    enum:
        HOMA_ANY_RANK, HOMA_GROUP_CONFIRM

    enum homa_type:
        HOMA_INT8, HOMA_UINT8, HOMA_INT16, HOMA_UINT16
        HOMA_INT32, HOMA_UINT32, HOMA_INT64, HOMA_UINT64
        HOMA_FLOAT16, HOMA_BFLOAT16, HOMA_FLOAT32, HOMA_FLOAT64

    enum homa_op:
        HOMA_SUM, HOMA_PRODUCT, HOMA_MIN, HOMA_MAX, HOMA_AVERAGE
        HOMA_AND, HOMA_OR, HOMA_XOR

    struct homa_group:
        pass

    struct homa_work:
        pass

    struct homa_name:
        pass

    homa_group *homa_group_open(const char *, homa_group *, int)
    void homa_group_name(const homa_group *, homa_name *)
    int homa_group_join(homa_group *, const homa_name *, int)
    void homa_group_set_timeout(homa_group *, int64_t)
    void homa_group_abort(homa_group *)
    const char *homa_group_error(homa_group *, int *)
    int homa_group_close(homa_group *)

    int homa_all_reduce(homa_group *, const void *, void *, size_t,
                        homa_type, homa_op, homa_work **)
    int homa_reduce_scatter(homa_group *, const void *, void *, size_t,
                            homa_type, homa_op, homa_work **)
    int homa_reduce(homa_group *, const void *, void *, size_t,
                    homa_type, homa_op, int, homa_work **)
    int homa_all_gather(homa_group *, const void *, void *, size_t,
                        homa_work **)
    int homa_broadcast(homa_group *, void *, size_t, int, homa_work **)
    int homa_barrier(homa_group *, homa_work **)
    int homa_gather(homa_group *, const void *, void *, size_t, int,
                    homa_work **)
    int homa_scatter(homa_group *, const void *, void *, size_t, int,
                     homa_work **)
    int homa_all_to_all_uneven(homa_group *, const iovec *, const iovec *,
                               homa_work **)
    int homa_send_to(homa_group *, const void *, size_t, int, uint32_t,
                     homa_work **)
    int homa_receive_from(homa_group *, void *, size_t, int, uint32_t,
                          homa_work **)

    int homa_work_wait(homa_work *, int64_t)
    void homa_work_free(homa_work *)

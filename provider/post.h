/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_POST_H
#define PROVIDER_POST_H

#include <rdma/fi_tagged.h>

extern struct fi_ops_msg msg_ops;
extern struct fi_ops_tagged tagged_ops;

#endif /* PROVIDER_POST_H */

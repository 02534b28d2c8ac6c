/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_CHECK_LOSS_H
#define HOMACTL_CHECK_LOSS_H

#include <homa.h>
#include <json.h>

/* Judges the traffic that went by during @watch. */
void check_loss(struct json_object *watch);

/* Measures the loss to @host and back, with requests that its kernel refuses. */
void check_path_loss(struct homa_socket *sock, const union homa_addr *host);

#endif /* HOMACTL_CHECK_LOSS_H */

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The socket that receives Homa inside UDP. */
#ifndef _HOMA_UDP_H
#define _HOMA_UDP_H

#include "../object/net.h"

int homa_udp_listen(struct homa_net *hn, u16 port);

#endif /* _HOMA_UDP_H */

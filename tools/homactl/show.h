/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_SHOW_H
#define HOMACTL_SHOW_H

int show_sockets(char **words);
int show_rpcs(char **words);
int show_peers(char **words);
int show_namespaces(char **words);

#endif /* HOMACTL_SHOW_H */

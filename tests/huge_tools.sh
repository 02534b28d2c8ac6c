#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# homa_test and cp_node move gigabytes over loopback; see "make test-huge-tools".
# shellcheck disable=SC2317
. tests/rig/tap.sh

is_served() { homactl sockets | grep -q ':4000 .*server'; }

homa_test server &
server=$!
must wait_for is_served
check "a homa_test server takes 1700M by default" homa_test client 127.0.0.1 -s 1700M -n 1 -t 0
kill "$server"
check "and finds it whole" wait "$server"

cp_node server --verify >/dev/null &
server=$!
must wait_for is_served
check "cp_node echoes 1700M" cp_node client --servers 127.0.0.1 --workload 1700M --count 1 --verify
kill "$server"
wait "$server"

check "homa_test echoes more than 4 GiB" homa_test -s 4300M -n 1 -t 0
finish

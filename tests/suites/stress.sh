#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Shared sockets under every kind of abuse.
# guest: --timeout 900
exec tests/progs/check/check 'stress/*'

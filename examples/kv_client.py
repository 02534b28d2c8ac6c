#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Get a value from kv_server to standard output, or put one from input.

A request is "G" key, or "P" key NUL value. A response is "+" value, or
"-" reason.
"""

import argparse
import os
import sys

import homa


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("host")
    parser.add_argument("port", type=int)
    parser.add_argument("action", choices=["get", "put"])
    parser.add_argument("key", type=os.fsencode)
    parser.add_argument("deadline_ms", type=int, nargs="?")
    args = parser.parse_args()
    timeout = None if args.deadline_ms is None else args.deadline_ms / 1000

    if args.action == "get":
        request = [b"G", args.key]
    else:
        request = [b"P", args.key, b"\0", sys.stdin.buffer.read()]
    # If the deadline passes or this process dies, the server is told.
    with homa.Client() as client:
        response = client.call((args.host, args.port), request,
                               timeout=timeout)
    if response[:1] != b"+":
        sys.exit(f"kv_client.py: {str(response[1:], 'utf-8', 'replace')}")
    sys.stdout.buffer.write(response[1:])
    sys.stdout.flush()


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(f"kv_client.py: {error}")

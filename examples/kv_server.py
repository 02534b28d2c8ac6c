#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The store for kv_client.py: kv_server.py PORT DIR

To restart it, start another and then send this one SIGTERM.
"""

import os
import re
import signal
import sys
import tempfile
from pathlib import Path

import homa

GET = re.compile(rb"G(\w{1,64})")
PUT = re.compile(rb"P(\w{1,64})\0")


def put(key: str, value: memoryview) -> None:
    """Readers get all of the value, or the old one."""
    fd, draft = tempfile.mkstemp(prefix=".draft.", dir=".")
    try:
        with open(fd, "wb") as file:
            file.write(value)
        os.replace(draft, key)
    except OSError:
        os.unlink(draft)
        raise


def answer(request: homa.Request) -> list[bytes] | None:
    if not request.time_left():
        return None
    try:
        if match := GET.fullmatch(request.data):
            return [b"+", Path(match[1].decode()).read_bytes()]
        if match := PUT.match(request.data):
            put(match[1].decode(), request.data[match.end():])
            return [b"+"]
    except FileNotFoundError:
        return [b"-no such key"]
    except OSError as error:
        return [b"-", str(error).encode()]
    return [b"-bad key or request"]


def main(port: str, folder: str) -> None:
    os.chdir(folder)
    with homa.Server(("", int(port)), reuse_port=True) as server:
        signal.signal(signal.SIGTERM, lambda *_: server.drain())
        print("ready", flush=True)
        server.serve(answer, concurrency=4)


if __name__ == "__main__":
    if len(sys.argv) != 3 or not sys.argv[1].isdecimal():
        sys.exit("usage: kv_server.py PORT DIR")
    try:
        main(*sys.argv[1:])
    except (OSError, ValueError) as error:
        sys.exit(f"kv_server.py: {error}")

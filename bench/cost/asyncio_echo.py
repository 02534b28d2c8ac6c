#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Echo with asyncio, over Homa or TCP streams. It is run like ./echo.

TCP has no framing and never calls drain(). "tcp-lean" also asks for less than
asyncio's 256 KiB in each recv(), which spares it a large allocation.
"""

import argparse
import asyncio
import re
import time
from pathlib import Path
from typing import Any, Awaitable, Callable

import homa

Address = tuple[str, int]
Caller = Callable[[int], Awaitable[None]]


def idle_ns() -> int:
    timers = Path("/proc/timer_list").read_text()
    return int(re.findall(r"\.idle_sleeptime\s*: (\d+)", timers)[0])


def tune(writer: asyncio.StreamWriter, args: argparse.Namespace) -> None:
    if args.transport == "tcp-lean":
        transport: Any = writer.transport
        transport.max_size = args.size


async def serve(address: Address, args: argparse.Namespace) -> None:
    async def answer(request: homa.Request) -> memoryview:
        return request.data

    async def converse(reader: asyncio.StreamReader,
                       writer: asyncio.StreamWriter) -> None:
        tune(writer, args)
        while data := await reader.read(65536):
            writer.write(data)

    if args.transport == "homa":
        serving = homa.AsyncServer(address).serve(answer)
    else:
        streams = await asyncio.start_server(converse, *address)
        serving = streams.serve_forever()
    print("ready", flush=True)
    await serving


async def callers(address: Address, args: argparse.Namespace) -> list[Caller]:
    """Each makes so many echoes, one after another."""
    message = bytes(args.size)

    async def over_homa(count: int) -> None:
        for _ in range(count):
            assert len(await client.call(address, message)) == len(message)

    async def connect() -> Caller:
        async def over_tcp(count: int) -> None:
            for _ in range(count):
                writer.write(message)
                assert len(await reader.read(65536)) == len(message)

        reader, writer = await asyncio.open_connection(*address)
        tune(writer, args)
        return over_tcp

    if args.transport == "homa":
        client = homa.AsyncClient()
        return [over_homa for _ in range(args.outstanding)]
    return [await connect() for _ in range(args.outstanding)]


async def call(address: Address, args: argparse.Namespace) -> None:
    team = await callers(address, args)

    async def echo(count: int) -> None:
        await asyncio.gather(*(each(count // len(team)) for each in team))

    await echo(args.warmup)
    idle, start = idle_ns(), time.monotonic_ns()
    await echo(args.count)
    elapsed, idle = time.monotonic_ns() - start, idle_ns() - idle
    count = args.count - args.count % len(team)
    print(f"busy {(elapsed - idle) // count} idle {idle // count}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("role", choices=["serve", "call"])
    parser.add_argument("transport", choices=["homa", "tcp", "tcp-lean"])
    parser.add_argument("address", metavar="HOST:PORT")
    for name in "size", "count", "warmup", "outstanding":
        parser.add_argument(f"--{name}", type=int, required=True)
    parser.add_argument("--timeout", help="ignored; the guest has its own")
    args = parser.parse_args()
    host, port = args.address.split(":")
    role = serve if args.role == "serve" else call
    asyncio.run(role((host, int(port)), args))


if __name__ == "__main__":
    main()

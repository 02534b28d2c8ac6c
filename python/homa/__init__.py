# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Remote procedure calls over the Homa transport.

A message is sent from any contiguous buffer, or a list of them, and arrives as
a memoryview that stays valid for as long as it is kept.
"""

from ._client import AsyncClient, Client
from ._core import Request
from ._server import AsyncServer, Server

__all__ = ["AsyncClient", "AsyncServer", "Client", "Request", "Server"]

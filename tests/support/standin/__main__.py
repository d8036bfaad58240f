"""The stand-in's process: serves S3, and obeys the pipe whose descriptor is its argument."""

import asyncio
import gc
import inspect
import sys
from multiprocessing.connection import Connection
from typing import Any

from support.standin.service import Service
from support.standin.wire import Listener


async def obey(pipe: Connection) -> None:
    service = Service()
    listener = Listener(service)
    readable = asyncio.Event()
    asyncio.get_running_loop().add_reader(pipe.fileno(), readable.set)

    async def call(target: str, method: str, args: tuple, kwargs: dict[str, Any]) -> Any:
        owner = listener if target == "listener" else service.target(target)
        result = getattr(owner, method)(*args, **kwargs)
        return await result if inspect.isawaitable(result) else result

    while await readable.wait():
        readable.clear()
        if pipe.poll():
            order = pipe.recv()
            try:
                result = await call(*order)
            except Exception as error:
                result = error
            pipe.send(result)


# A full collection over millions of keys would stall every reply.
gc.set_threshold(10_000, 10, 10**9)
try:
    asyncio.run(obey(Connection(int(sys.argv[1]))))
except (EOFError, ConnectionError):
    sys.exit()

"""Waiting for a coroutine from ordinary code, also inside a notebook's running event loop."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any


def wait_for[T](work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on a loop in a thread of its own. Ctrl-C cancels it, and waits until it has let go."""
    begun = threading.Event()
    tasks: list[asyncio.Task[Any]] = []

    async def main() -> T:
        tasks.extend(asyncio.all_tasks())
        begun.set()
        return await work

    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(asyncio.run, main())
        try:
            return outcome.result()
        except KeyboardInterrupt:
            begun.wait()
            with suppress(RuntimeError):  # the loop has just closed by itself
                tasks[0].get_loop().call_soon_threadsafe(tasks[0].cancel)
            raise

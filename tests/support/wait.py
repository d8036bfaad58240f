"""Waiting on conditions instead of sleeping."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Generous, because it only ever runs out in a test that fails.
TIMEOUT = 45.0


def wait_for(
    condition: Callable[[], T],
    what: str | Callable[[], str] = "the condition",
    timeout: float = TIMEOUT,
    interval: float = 0.03,
) -> T:
    """Return the first true value of `condition`; `what` describes a timeout."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what() if callable(what) else what}")
        time.sleep(interval)
    return value

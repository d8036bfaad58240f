"""A background program whose output goes to a file."""

import contextlib
import os
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from support.wait import TIMEOUT, wait_for

T = TypeVar("T")


def clean_environment(home: Path) -> dict[str, str]:
    """No keys, profiles, proxies or CA bundle of the person who runs the tests."""
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


class Process:
    def __init__(
        self,
        command: Sequence[Any],
        log_file: Path,
        env: dict[str, str] | None = None,
        **popen: Any,
    ) -> None:
        self.name = Path(command[0]).name
        self.log_file = log_file
        with open(log_file, "wb") as log:
            self.popen = subprocess.Popen(
                [str(word) for word in command],
                env=clean_environment(log_file.parent) if env is None else env,
                **{"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **popen},
                cwd=log_file.parent,
            )

    @property
    def pid(self) -> int:
        return self.popen.pid

    @property
    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def wait_for(
        self, condition: Callable[[], T], what: str | Callable[[], str], timeout: float = TIMEOUT
    ) -> T:
        """As wait.wait_for, but fails at once if the program ends, and shows its log."""

        def describe() -> str:
            return f"{what() if callable(what) else what}\n{self.log[-4000:]}"

        def alive_and_true() -> T:
            status = self.popen.poll()
            assert status is None, f"{self.name} exited with {status} before {describe()}"
            return condition()

        return wait_for(alive_and_true, describe, timeout)

    def stop(self, grace: float = 0) -> int:
        """SIGTERM, then SIGKILL after `grace` seconds. Returns the exit status."""
        self.popen.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.popen.wait(grace)
        self.popen.kill()
        return self.popen.wait()

"""The server's clock, which dates every reply, object and upload."""

import time


class Clock:
    def __init__(self) -> None:
        self._offset = 0.0
        self._frozen: float | None = None

    def now(self) -> float:
        return (time.time() if self._frozen is None else self._frozen) + self._offset

    def advance(self, seconds: float) -> float:
        self._offset += seconds
        return self.now()

    def set(self, epoch: float) -> float:
        return self.advance(epoch - self.now())

    def freeze(self, epoch: float | None = None) -> float:
        """Stop at `epoch`, or at the next whole second, since a Date header has no fraction."""
        self._frozen, self._offset = int(self.now()) + 1 if epoch is None else epoch, 0.0
        return self.now()

    def thaw(self) -> float:
        now, self._frozen = self.now(), None
        return self.set(now)

"""Takes one table through the month and records every verdict."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

from support.landfall import Landfall
from support.month.lockstep import Lockstep
from support.month.tables import MONTH, PAST, SILENT, STALLED, Table
from support.month.world import PREFIX, Incident, World, archive
from support.s3 import DAY, HOUR, MINUTE, data_objects
from support.standin.clock import Clock
from support.standin.store import Bucket


class Sample(NamedTuple):
    time: float
    verdict: str
    reason: str

    @property
    def critical(self) -> bool:
        return self.verdict in (SILENT, STALLED)

    def __repr__(self) -> str:
        day, second = divmod(int(self.time), DAY)
        clock = f"{second // HOUR:02}:{second % HOUR // MINUTE:02}"
        return f"day {day} {clock} {self.verdict}: {self.reason}"


@dataclasses.dataclass
class Record:
    table: Table
    samples: list[Sample]
    crashes: int
    objects: int
    requests: int

    def during(self, incident: Incident) -> list[Sample]:
        end = self.table.all_clear(incident)
        return [sample for sample in self.samples if incident.start <= sample.time <= end]

    def alarms(self, incident: Incident) -> list[Sample]:
        return [sample for sample in self.during(incident) if sample.critical]

    def false_alarms(self) -> list[Sample]:
        due = {sample for i in self.table.incidents if i.verdict for sample in self.alarms(i)}
        return [sample for sample in self.samples if sample.critical and sample not in due]


def _populate(bucket: Bucket, table: Table, seed: int) -> World:
    world = World(bucket, seed, -PAST, table.incidents + table.hiccups)
    world.run_until(-PAST)
    archive(world, table.archive_days, -PAST)
    world.spawn(*table.processes(world))
    return world


def _telling_moments(table: Table, seed: int) -> Iterator[float]:
    """What long steps would pass over, found by a rehearsal of the same seed with no watcher."""
    world = _populate(Bucket("rehearsal", Clock()), table, seed)
    world.run_until(MONTH)
    for crash in world.crashes:
        yield crash + 16 * MINUTE
    for incident in table.incidents:
        yield from (incident.first_loss + n * 5 * MINUTE for n in range(4))
        yield incident.first_loss + incident.within
        yield from (incident.end - MINUTE, table.all_clear(incident) + MINUTE)


def run_month(landfall: Landfall, table: Table, step: float, seed: int) -> Record:
    blind = table.blind + [
        (i.start, i.end) for i in table.incidents + table.hiccups if i.kind == "down"
    ]
    times = {*range(0, MONTH, int(step)), *table.restarts, *(t for span in blind for t in span)}
    if step > MINUTE:
        times.update(table.visits)
        times.update(time for time in _telling_moments(table, seed) if 0 < time < MONTH)
    samples = []
    with Lockstep(landfall, PREFIX) as watcher:
        world = _populate(watcher.bucket, table, seed)
        for time in sorted(t for t in times if not any(a < t < b for a, b in blind)):
            world.run_until(time)
            if time == 0 or time in table.restarts:
                watcher.restart()
            if any(time == start for start, _ in blind):
                watcher.fail_poll()
            else:
                watcher.poll()
            samples.append(Sample(time, watcher.verdict, watcher.reason))
        objects = len(data_objects(watcher.bucket.objects(), PREFIX))
        crashes = sum(time > 0 for time in world.crashes)
        return Record(table, samples, crashes, objects, watcher.gate.counts().total())

"""The month's tables: who writes them, what befalls their watcher, and the incidents to inject."""

import dataclasses
from collections.abc import Callable

from support.month.world import (
    Incident,
    Process,
    World,
    Writer,
    backfill,
    compaction,
    day_folder,
    hour_folder,
    retention,
)
from support.s3 import DAY, HOUR, MINUTE

MONTH = 30 * DAY
PAST = 16 * DAY  # the writers have run for this long when the watch begins
SILENT, STALLED = "silent_no_write", "stalled"


def at(day: int, hour: float = 0) -> float:
    return day * DAY + hour * HOUR


@dataclasses.dataclass
class Table:
    processes: Callable[[World], list[Process]]
    archive_days: int
    restarts: list[float]
    blind: list[tuple[float, float]]  # S3 answers the writers, but not Landfall
    incidents: list[Incident]
    recovery: float  # from an incident's end until a batch has surely landed
    hiccups: list[Incident] = dataclasses.field(default_factory=list)  # part of a healthy month
    visits: range = range(0)  # polls that even the longest step must make

    def all_clear(self, incident: Incident) -> float:
        """Lost writes count for as long as they are in drift."""
        return incident.end + self.recovery + (HOUR if incident.kind == "lost" else 0)


def streamer(number: int, tasks: int) -> Writer:
    """Every five minutes. About one driver a day is lost, and a task fails every three hours."""
    return Writer(number, 5 * MINUTE, number * 100, 70, 1, tasks, hour_folder, 0.004, 0.03)


def batch(weekends: bool) -> Writer:
    """Three hours from 01:00. About one run in four crashes, and starts again from the top."""
    return Writer(0, DAY, HOUR, 3 * HOUR, 30, 3, day_folder, 0.25, 0.02, weekends)


def outage(start: float, length: float, *outcome: str | float | None) -> Incident:
    verdict, within = outcome or (None, 0)
    return Incident("S3 down for everyone", "down", start, start + length, verdict, within, (0, 1))


def stream() -> Table:
    """One streaming writer, retention and a backfill."""
    return Table(
        lambda world: [
            streamer(0, 2).run(world),
            retention(world, 15),
            backfill(world, at(9, 13), 12),
        ],
        archive_days=0,
        restarts=[at(3, 11), at(12, 10.3), at(14, 10.5), at(22, 0.01)],
        blind=[(at(6, 7), at(6, 10)), (at(19, 8), at(19, 11))],
        hiccups=[outage(at(16, 15), 6 * MINUTE)],
        recovery=12 * MINUTE,
        incidents=[
            Incident("batches lost, abort off", "lost", at(2, 9), at(2, 12), SILENT, 17 * MINUTE),
            Incident("batches lost, abort on", "aborted", at(5, 9), at(5, 14), STALLED, HOUR),
            Incident("driver killed", "killed", at(8, 22), at(9, 4), SILENT, 17 * MINUTE),
            Incident("abort off, restart", "lost", at(12, 9), at(12, 12), SILENT, 17 * MINUTE),
            Incident("abort on, restart", "aborted", at(14, 10), at(14, 13), STALLED, HOUR),
            Incident("abort on, while blind", "aborted", at(19, 9), at(19, 13), STALLED, 2 * HOUR),
            outage(at(26, 6), 2 * HOUR, SILENT, 2 * HOUR),
        ],
    )


def shared() -> Table:
    """Two streaming writers, and a compaction of each hour at twenty past the next."""
    both = (0, 1)
    return Table(
        lambda world: [
            streamer(0, 3).run(world),
            streamer(1, 2).run(world),
            compaction(world, HOUR, 20 * MINUTE, lambda now: [hour_folder(now - HOUR)]),
            retention(world, 60),
            backfill(world, at(17, 2), 25),
        ],
        archive_days=100,
        restarts=[at(4, 16.45), at(10, 9.9), at(20, 3)],
        blind=[(at(13, 20), at(14, 2))],
        hiccups=[outage(at(7, 15), 6 * MINUTE)],
        recovery=12 * MINUTE,
        incidents=[
            Incident("one of two, abort off", "lost", at(2, 9), at(2, 13), SILENT, 27 * MINUTE),
            Incident("the same, restart", "lost", at(10, 9), at(10, 13), SILENT, 27 * MINUTE),
            Incident("both, abort off", "lost", at(15, 9), at(15, 12), SILENT, 22 * MINUTE, both),
            Incident("both, abort on", "aborted", at(23, 9), at(23, 15), STALLED, 3 * HOUR, both),
            Incident("one of two, abort on", "aborted", at(27, 9), at(27, 15), None),
        ],
    )


def compacted() -> Table:
    """One streaming writer whose days are compacted at night, which erases their dates."""
    return Table(
        lambda world: [
            streamer(0, 3).run(world),
            compaction(
                world,
                DAY,
                2 * HOUR,
                lambda now: [hour_folder(now // DAY * DAY - h * HOUR) for h in range(1, 25)],
            ),
        ],
        archive_days=60,
        visits=range(HOUR, MONTH, DAY),
        restarts=[at(20, 12)],
        blind=[],
        recovery=12 * MINUTE,
        incidents=[
            Incident("batches lost, abort off", "lost", at(4, 9), at(4, 12), SILENT, 17 * MINUTE),
            Incident("batches lost, abort on", "aborted", at(12, 9), at(12, 14), STALLED, HOUR),
            Incident(
                "abort on, after a restart",
                "aborted",
                at(22, 9),
                at(26),
                STALLED,
                66 * HOUR,
                masked=True,
            ),
        ],
    )


def nightly() -> Table:
    """A three-hour batch every night."""
    return Table(
        lambda world: [
            batch(weekends=True).run(world),
            retention(world, 70),
            backfill(world, at(11, 13), 40),
        ],
        archive_days=60,
        restarts=[at(1, 2.5), at(5, 12), at(13, 4.2), at(19, 6)],
        blind=[(at(8, 1.5), at(8, 5))],
        recovery=8 * HOUR,
        incidents=[
            Incident("batch lost, abort off", "lost", at(5), at(6), SILENT, 15 * MINUTE),
            Incident("batches lost, abort on", "aborted", at(18), at(21), STALLED, 25 * HOUR),
            Incident("driver killed", "killed", at(26), at(26, 12), SILENT, 15 * MINUTE),
        ],
    )


def weekdays() -> Table:
    """The same batch from Monday to Friday."""
    return Table(
        lambda world: [batch(weekends=False).run(world)],
        archive_days=60,
        restarts=[at(6, 20), at(14, 0.5)],
        blind=[(at(12, 3), at(12, 9))],
        recovery=8 * HOUR,
        incidents=[
            Incident("Friday's lost, abort off", "lost", at(4), at(7), SILENT, 15 * MINUTE),
            Incident("batches lost, abort on", "aborted", at(16), at(24), STALLED, 5.3 * DAY),
        ],
    )


TABLES = {table.__name__: table for table in (stream, shared, compacted, nightly, weekdays)}

"""Runs the month, healthy and with incidents, and prints what Landfall made of it."""

import argparse
import collections
import sys
import tempfile
from pathlib import Path

from support.landfall import Landfall
from support.month.run import Record, run_month
from support.month.tables import TABLES
from support.s3 import MINUTE


def report(name: str, record: Record) -> None:
    verdicts = collections.Counter(sample.verdict for sample in record.samples)
    print(
        f"{name}: {len(record.samples)} polls, {record.requests} requests, "
        f"{record.objects} objects, {record.crashes} crashes, {dict(verdicts)}"
    )
    for incident in record.table.incidents:
        outcome = "not seen"
        if alarms := record.alarms(incident):
            delay = (alarms[0].time - incident.first_loss) / MINUTE
            tail = (alarms[-1].time - incident.end) / MINUTE
            outcome = (
                f"{alarms[0].verdict} after {delay:.1f} min, until {tail:+.0f} min from its end"
            )
        print(f"  {incident.name}: {outcome}")
    false = record.false_alarms()
    print(f"  polls with a false alarm: {len(false)}", *false[:3], sep="\n    ", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m support.month", description=__doc__)
    parser.add_argument("--table", action="append", choices=TABLES, help="default: all")
    parser.add_argument("--step", type=int, default=1, help="simulated minutes between polls")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--healthy", action="store_true", help="inject no incidents")
    args = parser.parse_args()
    clean = True
    for name in args.table or TABLES:
        table = TABLES[name]()
        if args.healthy:
            table.incidents = []
        with tempfile.TemporaryDirectory() as folder, Landfall(Path(folder)) as landfall:
            record = run_month(landfall, table, args.step * MINUTE, args.seed)
        report(name, record)
        clean &= not record.false_alarms()
    return 0 if clean else 1


sys.exit(main())
